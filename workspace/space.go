package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"hearth/workspace/disk"
	"hearth/workspace/edit"
	"hearth/workspace/wire"
)

const (
	// A scan of a user's files is followed by a rest of this many times its
	// length, and of at least these many ticks: with a limit to keep, and without.
	restFactor    = 30
	restLimited   = 2
	restUnlimited = 60

	// A frozen user's worker is ended once maxGrowingScans have each found over frozenSlack more.
	maxGrowingScans = 3
	frozenSlack     = 1 << 20

	// diskRecord, in a user's folder, holds the last scan's result for when no worker runs.
	diskRecord = "disk-usage"
)

// meter scans the user's files now and then, if anything may have changed them.
func (w *process) meter(ctx context.Context) {
	tick, ticks := w.pool.opts.Tick, time.Duration(restUnlimited)
	if w.limits().Disk > 0 {
		ticks = restLimited
	}
	var scanned time.Time
	for rest := restLimited * tick; pause(ctx, rest); {
		if !w.busySince(scanned) {
			continue
		}
		scanned = time.Now()
		if err := w.measure(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, ErrLost) {
			w.log.Warn("cannot measure disk use", "err", err)
		}
		rest = max(ticks*tick, restFactor*time.Since(scanned))
	}
}

// measure scans the user's files, and stops or lets them grow accordingly.
func (w *process) measure(ctx context.Context) error {
	w.measuring.Lock()
	defer w.measuring.Unlock()
	wasFrozen := restriction(w.told.Load()) == frozen
	used, err := ask(ctx, w, wire.Measure, wire.None{})
	if err != nil {
		return err
	}
	change := used - w.disk.Swap(used)
	if w.host.local() {
		w.pool.growth.ObserveUser(w.user, change, time.Now())
	}
	// A frozen process can still allocate blocks, and write to mapped memory. The first scan that finds growth may
	// have found what was written before the freeze, and any one scan can miscount files that are being moved.
	if wasFrozen && change > frozenSlack {
		w.growingScans++
	} else if !wasFrozen || change < 0 {
		w.growingScans = 0
	}
	if w.growingScans >= maxGrowingScans && w.restriction() == frozen {
		w.log.Warn("a user's files keep growing though they must not, so the user's processes are ended")
		w.record()
		w.end()
		return nil
	}
	return w.ration(ctx)
}

// A diskUsage is what is recorded of a user's files.
type diskUsage struct {
	used int64
	// added is what they were stopped for adding to a tight disk, or zero.
	added int64
}

func (p *Pool) recordedDisk(user string) (usage diskUsage) {
	raw, _ := os.ReadFile(filepath.Join(p.folder(user), diskRecord))
	_, _ = fmt.Sscan(string(raw), &usage.used, &usage.added) // a number that is absent is zero
	return usage
}

// loadRecord gives a new worker what was known of its user's files.
func (w *process) loadRecord() {
	w.recorded = w.pool.recordedDisk(w.user)
	w.disk.Store(w.recorded.used)
	if w.recorded.added > 0 && w.addedToTightDisk() == 0 {
		w.pool.growth.Restore(w.user, w.recorded.added)
	}
}

// record saves the usage if it has changed. If it cannot, a new worker goes by an older figure until its first scan.
func (w *process) record() {
	w.recording.Lock()
	defer w.recording.Unlock()
	now := diskUsage{w.disk.Load(), w.addedToTightDisk()}
	path := filepath.Join(w.pool.folder(w.user), diskRecord)
	if now != w.recorded && edit.Save(path, fmt.Appendln(nil, now.used, now.added), 0o600) == nil {
		w.recorded = now
	}
}

func (w *process) addedToTightDisk() int64 {
	if !w.host.local() {
		return 0
	}
	return w.pool.growth.Stopped(w.user)
}

// A restriction says whether a user's files can grow.
type restriction int32

const (
	unrestricted restriction = iota
	// paused is for a disk that others have filled. Processes that outlast it can write again.
	paused
	// frozen is for the user's own excess. Processes that run meanwhile can never write again.
	frozen
	// unknown is what a worker has been told after an attempt to tell it has failed.
	unknown
)

func (w *process) restriction() restriction {
	switch {
	case w.isOverLimit() || w.addedToTightDisk() > 0:
		return frozen
	case w.host.local() && w.pool.diskLevel() == disk.Full:
		return paused
	}
	return unrestricted
}

func (w *process) isOverLimit() bool {
	limit := w.limits().Disk
	return limit > 0 && w.disk.Load() > limit
}

// isUpToDate reports whether the worker has been told the restriction that holds now.
func (w *process) isUpToDate() bool { return restriction(w.told.Load()) == w.restriction() }

// ration tells the worker its limits as they are now.
func (w *process) ration(ctx context.Context) error {
	w.rationing.Lock()
	defer w.rationing.Unlock()
	limits, now := w.limits(), w.restriction()
	if now != unrestricted && !w.isUpToDate() { // so that Room never trusts a worker that is just being restricted
		w.told.Store(int32(unknown))
	}
	_, err := ask(ctx, w, wire.Limit, wire.Ration{
		Processes: limits.Processes, FileSize: limits.FileSize, Frozen: now == frozen, Paused: now == paused,
	})
	if err != nil {
		w.told.Store(int32(unknown))
		return err
	}
	if restriction(w.told.Swap(int32(now))) != now && w.addedToTightDisk() > 0 {
		w.log.Warn("a user is filling the disk, so their files cannot grow", "added", disk.Size(w.addedToTightDisk()))
	}
	w.record()
	return nil
}

// A Shortage says why none of a user's files can grow.
type Shortage string

func (s Shortage) Error() string { return string(s) }

// shortage advises deleting files only to a user whose files are the cause.
func (w *process) shortage() error {
	const advice = "so none can grow; delete some with sh, sftp or ws rm"
	used, added := w.disk.Load(), w.addedToTightDisk()
	switch {
	case w.isOverLimit():
		return Shortage(fmt.Sprintf("your files take %s, over your limit of %s (limits.disk), %s",
			disk.Size(used), disk.Size(w.limits().Disk), advice))
	case added > 0:
		return Shortage(fmt.Sprintf(
			"the server's disk is nearly full (limits.reserve) and your files have lately grown by %s, %s",
			disk.Size(added), advice))
	case w.restriction() == unrestricted:
		return nil
	}
	if _, size, err := disk.Space(w.pool.opts.Dir); err == nil && used > size/2 {
		return Shortage(fmt.Sprintf("the server's disk is full (limits.reserve) and your files take %s of its %s, %s",
			disk.Size(used), disk.Size(size), advice))
	}
	return Shortage("the server's disk is full (limits.reserve), " +
		"so no user's files can grow until an admin has made room; tell one")
}

// Room returns a [Shortage] if the user's files cannot grow. It costs nothing
// while they can; otherwise it looks again, in case room has been made.
func (w Workspace) Room(ctx context.Context) error {
	p, err := w.pool.worker(ctx, w.user)
	if err != nil {
		return err
	}
	defer p.release()
	if p.restriction() == unrestricted && p.isUpToDate() {
		return nil
	}
	if err := p.measure(ctx); err != nil {
		return err
	}
	return p.shortage()
}
