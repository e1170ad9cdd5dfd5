package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"hearth/workspace/disk"
	"hearth/workspace/edit"
	"hearth/workspace/launch"
	"hearth/workspace/wire"
)

const (
	// A scan of a user's files is followed by a rest of this many times its
	// length, and of at least these many ticks: with a limit to keep, and without.
	restFactor    = 30
	restLimited   = 2
	restUnlimited = 60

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
	used, err := ask(ctx, w, wire.Measure, wire.None{})
	if err != nil {
		return err
	}
	if w.disk.Swap(used) != used {
		// Without the record, a new worker goes by an older figure until its first scan.
		_ = edit.Save(filepath.Join(w.pool.folder(w.user), diskRecord), strconv.AppendInt(nil, used, 10), 0o600)
	}
	return w.ration(ctx)
}

func (p *Pool) recordedDisk(user string) int64 {
	raw, _ := os.ReadFile(filepath.Join(p.folder(user), diskRecord))
	used, _ := strconv.ParseInt(string(raw), 10, 64)
	return used
}

// ration tells the worker its limits as they are now.
func (w *process) ration(ctx context.Context) error {
	w.rationing.Lock()
	defer w.rationing.Unlock()
	limits, frozen := w.limits(), w.shortage() != nil
	if frozen {
		w.frozen.Store(true)
	}
	_, err := ask(ctx, w, wire.Limit, wire.Ration{Processes: limits.Processes, FileSize: limits.FileSize, Frozen: frozen})
	if err == nil {
		w.frozen.Store(frozen)
	}
	return err
}

// A Shortage says why none of a user's files can grow.
type Shortage string

func (s Shortage) Error() string { return string(s) }

func (w *process) shortage() error {
	switch used, limit := w.disk.Load(), w.limits().Disk; {
	case w.pool.scarce.Load() && w.host.local():
		return Shortage("the server's disk is down to its reserve (limits.reserve), so no file can grow; delete some, or tell an admin")
	case limit > 0 && used > limit:
		return Shortage(fmt.Sprintf("your files take %s, over your limit of %s (limits.disk), so none can grow; delete some with sh, sftp or ws rm",
			disk.Size(used), disk.Size(limit)))
	}
	return nil
}

// Room returns a [Shortage] if the user's files cannot grow. It costs nothing
// while they can; otherwise it looks again, in case room has been made.
func (w Workspace) Room(ctx context.Context) error {
	p, err := w.pool.worker(ctx, w.user)
	if err != nil {
		return err
	}
	defer p.release()
	if p.shortage() == nil && !p.frozen.Load() {
		return nil
	}
	if err := p.measure(ctx); err != nil {
		return err
	}
	return p.shortage()
}

// guardReserve watches the disk until stop is called.
func (p *Pool) guardReserve() (stop func()) {
	if p.opts.Reserve.Size == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	p.checkReserve(ctx, true)
	var guard sync.WaitGroup
	guard.Go(func() {
		for pause(ctx, p.opts.Tick) {
			p.checkReserve(ctx, false)
		}
	})
	return func() { cancel(); guard.Wait() }
}

func (p *Pool) checkReserve(ctx context.Context, first bool) {
	reserve := p.opts.Reserve
	low, err := reserve.Low()
	if err != nil && first {
		p.opts.Log.Warn("cannot tell how full the disk is, so no reserve is kept", "err", err)
	}
	if err != nil || p.scarce.Swap(low) == low && !first {
		return
	}
	// The reserve is held whenever users can write, and released only once they cannot.
	if !low {
		err = reserve.Hold()
	}
	ctx, cancel := context.WithTimeout(ctx, launch.StopTimeout)
	defer cancel()
	var telling sync.WaitGroup
	for _, s := range p.allSlots() {
		telling.Go(func() {
			if w := s.process.Load(); s.outage.Load() != nil || w != nil && !w.host.local() {
				return
			}
			s.mu.Lock() // one that is starting may have been told the opposite
			defer s.mu.Unlock()
			if w := s.live(); w != nil && w.ration(ctx) != nil && low {
				s.stop()
			}
		})
	}
	telling.Wait()
	if low {
		p.opts.Log.Warn("the disk is nearly full, so users' files cannot grow; free some space")
		err = reserve.Release()
	}
	if err != nil {
		p.opts.Log.Warn("cannot keep a reserve of disk for the database", "err", err)
	}
}
