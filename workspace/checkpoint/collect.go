package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// mergeEvery is how many new packs start a collection, which merges them. Most snapshots add one.
const mergeEvery = 128

type collector struct {
	running sync.Mutex
	// What the last collection left. The latest checkpoints alone may pass a
	// limit, and that must not start a collection after every snapshot.
	packs int
	size  int64
}

// Collect drops the least recently taken checkpoints if the store has passed a
// limit, down to three quarters of it, but never a workspace's latest. It
// returns at once if nothing is due, and other operations go on while it works.
func (s *Store) Collect(ctx context.Context) error {
	c := &s.collector
	if !c.running.TryLock() {
		return nil
	}
	defer c.running.Unlock()
	if err := s.prepare(); err != nil {
		return err
	}
	packs, size := s.objects.usage()
	budget, allowed := s.limits.store, s.limits.store
	if c.size > budget {
		allowed = c.size + budget/8
	}
	if size <= allowed && packs < c.packs+mergeEvery {
		return nil
	}
	if size > budget {
		budget -= budget / 4
	}
	if err := s.drop(ctx, budget); err != nil {
		return err
	}
	if err := s.objects.repack(ctx); err != nil {
		return err
	}
	c.packs, c.size = s.objects.usage()
	return nil
}

// Hold keeps every pack where it is until release is called, for one who copies the store's files.
func (s *Store) Hold() (release func()) {
	s.collector.running.Lock()
	return s.collector.running.Unlock
}

// drop forgets the checkpoints that do not fit in budget, and the objects that only they need.
func (s *Store) drop(ctx context.Context, budget int64) error {
	before, err := s.taken()
	if err != nil {
		return err
	}
	live := &marks{objects: s.objects, set: map[mark]bool{}}
	kept, err := s.choose(ctx, live, before, budget)
	if err != nil {
		return err
	}
	if err := s.pause(ctx); err != nil {
		return err
	}
	defer s.relying.Unlock()
	now, err := s.taken()
	if err != nil {
		return err
	}
	for tree, when := range now {
		switch {
		case !when.Equal(before[tree]): // it was taken while the others were being chosen
			err = live.add(ctx, mark{tree, true})
		case !kept[tree]:
			err = os.Remove(s.takenFile(tree))
		}
		if err != nil {
			return err
		}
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

// choose returns the checkpoints to keep, and marks what they need.
func (s *Store) choose(ctx context.Context, live *marks, taken map[hash]time.Time, budget int64) (map[hash]bool, error) {
	kept, err := s.latest()
	if err != nil {
		return nil, err
	}
	for tree := range kept {
		if err := live.add(ctx, mark{tree, true}); err != nil {
			return nil, err
		}
	}
	for _, tree := range slices.SortedFunc(maps.Keys(taken), func(a, b hash) int { return taken[b].Compare(taken[a]) }) {
		live.recent = live.recent[:0]
		if err := live.add(ctx, mark{tree, true}); err != nil {
			return nil, err
		}
		if live.size > budget || len(kept) >= s.limits.checkpoints {
			for _, m := range live.recent {
				delete(live.set, m)
			}
			break
		}
		kept[tree] = true
	}
	return kept, nil
}

// taken returns when each checkpoint was last taken.
func (s *Store) taken() (map[hash]time.Time, error) {
	files, err := os.ReadDir(filepath.Join(s.dir, "taken"))
	if err != nil {
		return nil, err
	}
	taken := make(map[hash]time.Time, len(files))
	for _, f := range files {
		info, err := f.Info()
		if err != nil {
			return nil, err
		}
		if tree, ok := parseHash(f.Name()); ok {
			taken[tree] = info.ModTime()
		}
	}
	return taken, nil
}

// latest returns each workspace's latest checkpoint, and forgets the workspaces that are gone.
func (s *Store) latest() (map[hash]bool, error) {
	files, err := os.ReadDir(filepath.Join(s.dir, "latest"))
	if err != nil {
		return nil, err
	}
	trees := map[hash]bool{}
	for _, f := range files {
		tree, workspace, ok := readLatest(filepath.Join(s.dir, "latest", f.Name()))
		if !ok {
			continue
		}
		if _, err := os.Lstat(workspace); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(s.workspaceFile("stamps", workspace))
			_ = os.Remove(s.workspaceFile("latest", workspace))
			continue
		}
		trees[tree] = true
	}
	return trees, nil
}

// A mark tells a folder from a file, since a file may have the very bytes of a folder's object.
type mark struct {
	hash   hash
	folder bool
}

// marks are the objects that some checkpoints need.
type marks struct {
	objects *objects
	set     map[mark]bool
	recent  []mark
	size    int64
}

func (ms *marks) add(ctx context.Context, m mark) error {
	if ms.set[m] {
		return nil
	}
	at, _ := ms.objects.locate(m.hash)
	ms.set[m], ms.recent, ms.size = true, append(ms.recent, m), ms.size+at.cost()
	if !m.folder {
		return nil
	}
	children, err := ms.objects.children(entry{kind: folder, hash: m.hash})
	if errors.Is(err, errDamaged) {
		delete(ms.set, m) // a snapshot may yet store it again, and then what it holds must be marked
		return nil
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	for _, e := range children {
		if e.kind.leftOut() {
			continue
		}
		if err := ms.add(ctx, mark{e.hash, e.kind == folder}); err != nil {
			return err
		}
	}
	return nil
}
