package workspace

import (
	"context"
	"math"
	"path/filepath"
	"sync"
	"time"

	"hearth/workspace/disk"
	"hearth/workspace/launch"
	"hearth/workspace/panics"
)

// maxSurveyWait is how long the guard waits for scans before it acts on what it knows.
const maxSurveyWait = 10 * time.Second

// A diskGuard keeps one user from filling this machine's disk for all. It acts in three steps as the room shrinks:
//
//  1. While the disk is tight, it stops the users who are filling it.
//  2. At [disk.Low] it then gives up most of the reserve, so that the others can go on.
//  3. At [disk.Full] it pauses everyone's writes, and leaves the rest to the database.
type diskGuard struct {
	pool *Pool
	// surveyedRoom is the room at the last survey, or the largest number while the disk is not tight.
	surveyedRoom int64
	scans        sync.WaitGroup
}

// guardReserve watches the disk until stop is called, which must be after the workers have been stopped.
func (p *Pool) guardReserve() (stop func()) {
	if p.opts.Reserve.Size == 0 {
		return func() {}
	}
	g := &diskGuard{pool: p, surveyedRoom: math.MaxInt64}
	ctx, cancel := context.WithCancel(context.Background())
	g.check(ctx, true)
	var guard sync.WaitGroup
	guard.Go(panics.Restarting(ctx, func() {
		for pause(ctx, p.opts.Tick) {
			g.check(ctx, false)
		}
	}))
	return func() {
		cancel()
		guard.Wait()
		g.scans.Wait()
	}
}

func (p *Pool) diskLevel() disk.Level { return disk.Level(p.level.Load()) }

func (g *diskGuard) check(ctx context.Context, first bool) {
	p, reserve := g.pool, g.pool.opts.Reserve
	level, err := reserve.Level()
	if err != nil {
		if first {
			p.opts.Log.Warn("cannot tell how full the disk is, so no reserve is kept", "err", err)
		}
		return
	}
	before := disk.Level(p.level.Swap(int32(level)))
	// The reserve is taken before users can write again, and is given up only once those who must not cannot.
	if level < before {
		g.hold(level)
	}
	if level == disk.Full && before != disk.Full {
		g.ration(ctx, true)
		g.hold(level)
	}
	g.findFillers(ctx)
	g.ration(ctx, false)
	if level > before || first {
		g.hold(level)
		for _, w := range p.localWorkers() { // there may have been no room for that until now
			w.record()
		}
	}
	if level > before && level == disk.Low {
		p.opts.Log.Warn("the disk is down to its reserve; free some space")
	} else if level > before {
		p.opts.Log.Warn("the disk is full, so no user's files can grow; free some space")
	}
}

func (g *diskGuard) hold(level disk.Level) {
	if err := g.pool.opts.Reserve.Hold(level); err != nil {
		g.pool.opts.Log.Warn("cannot keep a reserve of disk for the database", "err", err)
	}
}

// findFillers looks at the disk that holds the users' folders, which need not be the reserve's.
func (g *diskGuard) findFillers(ctx context.Context) {
	p, reserve := g.pool, g.pool.opts.Reserve
	room, size, err := reserve.Room(p.opts.Dir)
	if err != nil { // the folder is made with the first worker
		room, size, err = reserve.Room(filepath.Dir(p.opts.Dir))
	}
	if err != nil {
		return
	}
	allowance := reserve.Allowance(room, size)
	p.growth.ObserveDisk(room, allowance, time.Now())
	if allowance == 0 {
		g.surveyedRoom = math.MaxInt64
		return
	}
	// Scans are costly, so there are new ones only when a good part of the allowance has gone since the last.
	g.surveyedRoom = max(g.surveyedRoom, room)
	if g.surveyedRoom-room > allowance/8 {
		g.surveyedRoom = room
		g.survey(ctx)
	}
	p.growth.Judge(time.Now())
}

// survey scans the files of all who have a worker here. It returns early once a filler is known, since one user's
// millions of files must not keep another writing. The scans that it does not wait for are judged at a later check.
func (g *diskGuard) survey(ctx context.Context) {
	workers := g.pool.localWorkers()
	scanned := make(chan struct{}, len(workers))
	for _, w := range workers {
		g.scans.Go(func() {
			defer panics.Log()
			defer func() { scanned <- struct{}{} }()
			if w.surveying.CompareAndSwap(false, true) {
				defer w.surveying.Store(false)
				_ = w.measure(ctx) // the worker's own meter reports a scan that fails
			}
		})
	}
	waiting, cancel := context.WithTimeout(ctx, maxSurveyWait)
	defer cancel()
	for range workers {
		select {
		case <-scanned:
		case <-waiting.Done():
			return
		}
		if g.pool.growth.Judge(time.Now()) {
			return
		}
	}
}

func (p *Pool) localWorkers() (workers []*process) {
	for _, s := range p.allSlots() {
		if w := s.live(); w != nil && w.host.local() {
			workers = append(workers, w)
		}
	}
	return workers
}

// ration brings up to date each worker that has been told otherwise than it would be now. One that does not take a
// stricter ration is stopped. With starting, it also waits for the workers that are starting.
func (g *diskGuard) ration(ctx context.Context, starting bool) {
	ctx, cancel := context.WithTimeout(ctx, launch.StopTimeout)
	defer cancel()
	var telling sync.WaitGroup
	for _, s := range g.pool.allSlots() {
		w := s.process.Load()
		elsewhere := s.outage.Load() != nil || w != nil && !w.host.local()
		if elsewhere || !starting && (s.live() == nil || w == nil || w.isUpToDate()) {
			continue
		}
		telling.Go(func() {
			defer panics.Log()
			s.mu.Lock()
			defer s.mu.Unlock()
			if w := s.live(); w != nil && w.ration(ctx) != nil && w.restriction() != unrestricted {
				s.stop()
			}
		})
	}
	telling.Wait()
}
