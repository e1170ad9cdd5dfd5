package checkpoint

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"hearth/workspace/panics"
)

// mergeEvery is how many new packs start a collection, which merges them. Most checkpoints add one.
const mergeEvery = 128

type collector struct {
	running sync.Mutex

	mu sync.Mutex // guards the rest
	// What the last collection left. What must be kept may pass a limit by itself, and that must not start a
	// collection after every checkpoint.
	packs, records int
	size           int64
}

// collectSoon keeps the store within its limits, at no cost to the caller.
func (s *Store) collectSoon() {
	if !s.collectionDue() {
		return
	}
	s.background.Go(func() {
		defer panics.Log()
		if !s.collector.running.TryLock() {
			return
		}
		defer s.collector.running.Unlock()
		if err := s.collect(s.closing); err != nil && s.closing.Err() == nil {
			fmt.Fprintln(os.Stderr, "collect old checkpoints:", err)
		}
	})
}

func (s *Store) collectionDue() bool {
	packs, size := s.objects.usage()
	records := len(s.journal.all())
	c := &s.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	return packs >= c.packs+mergeEvery || size > max(s.limits.store, c.size+s.limits.store/8) ||
		records > max(s.limits.records, c.records+s.limits.records/8)
}

// Drop lets a checkpoint go before its time, and gives back the room that only it took.
func (s *Store) Drop(ctx context.Context, id string) error {
	s.collector.running.Lock()
	defer s.collector.running.Unlock()
	if err := s.prepare(); err != nil {
		return err
	}
	records := s.journal.all()
	i, err := s.findCheckpoint(records, func(r *record) bool { return r.ID == id })
	if err != nil {
		return errNoCheckpoint(id)
	}
	defer s.objects.losses.Add(1) // it may be a workspace's latest
	return s.collect(ctx, records[i])
}

// Hold keeps every pack where it is until release is called, for one who copies the store's files.
func (s *Store) Hold() (release func()) {
	s.collector.running.Lock()
	return s.collector.running.Unlock
}

// collect drops the unwanted records, and those that do not fit in the limits, with the objects that only they need.
// Other operations go on while it works. The caller holds collector.running.
func (s *Store) collect(ctx context.Context, unwanted ...*record) error {
	defer func() { // after a failure too, or every checkpoint would try again
		c := &s.collector
		c.mu.Lock()
		defer c.mu.Unlock()
		c.packs, c.size = s.objects.usage()
		c.records = len(s.journal.all())
	}()
	if err := s.prepare(); err != nil {
		return err
	}
	records := s.journal.all()
	live := &marks{objects: s.objects, set: map[mark]bool{}}
	fates, err := s.choose(ctx, live, records, unwanted)
	if err != nil {
		return err
	}
	if err := s.drop(ctx, live, records, fates); err != nil {
		return err
	}
	return s.objects.repack(ctx)
}

func (s *Store) drop(ctx context.Context, live *marks, judged []*record, fates map[*record]fate) error {
	if err := s.pause(ctx); err != nil {
		return err
	}
	defer s.relying.Unlock()
	records := s.journal.all()
	if len(records) < len(judged) || !slices.Equal(records[:len(judged)], judged) {
		return nil // the store has been emptied meanwhile
	}
	for _, r := range records[len(judged):] {
		if err := live.addRecord(ctx, r, true); err != nil {
			return err
		}
	}
	err := s.journal.rewrite(s.save, func(records []*record) (kept []*record) {
		for _, r := range records {
			switch fates[r] {
			case stays:
				kept = append(kept, r)
			case emptied:
				marker := *r
				marker.Dropped = true
				kept = append(kept, &marker)
			case forgotten:
			}
		}
		return kept
	})
	// On a full disk the objects must go all the same. Reading one then says that it is missing.
	if err != nil && !noRoom(err) {
		return err
	}
	s.objects.retain(func(h hash) bool { return live.set[mark{h, false}] || live.set[mark{h, true}] })
	return nil
}

// pause locks s.relying when nobody holds it. Waiting in Lock would stall
// every new snapshot behind the slowest one in progress.
func (s *Store) pause(ctx context.Context) error {
	for !s.relying.TryLock() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
