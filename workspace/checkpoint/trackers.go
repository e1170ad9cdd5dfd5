package checkpoint

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"hearth/workspace/authors"
)

// The store keeps the trackers of maxIdleTrackers workspaces in memory, and of up to maxTrackers that have been
// used within trackerLinger, since several sessions may work side by side.
const (
	maxIdleTrackers = 4
	maxTrackers     = 32
	trackerLinger   = 10 * time.Minute
)

// begin prepares the store and waits for a workspace's turn. It holds the collector off until done is called.
func (s *Store) begin(ctx context.Context, workspace string) (t *tracker, done func(), err error) {
	s.recovery.Do(s.recoverWork)
	if t, err = s.tracker(workspace); err != nil {
		return nil, nil, err
	}
	unlock, err := t.lock(ctx)
	if err != nil {
		s.release(t)
		return nil, nil, err
	}
	done = func() {
		unlock()
		s.release(t)
		s.collectSoon()
	}
	if err := s.prepare(); err != nil {
		done()
		return nil, nil, err
	}
	return t, done, nil
}

// tracker returns a workspace's, which stays in memory until it is released.
func (s *Store) tracker(workspace string) (*tracker, error) {
	dir, err := filepath.EvalSymlinks(filepath.Join(s.workspaces, workspace))
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var t *tracker
	if i := slices.IndexFunc(s.trackers, func(t *tracker) bool { return t.name == workspace && t.dir == dir }); i >= 0 {
		t = s.trackers[i]
		s.trackers = slices.Delete(s.trackers, i, i+1)
	} else {
		t = &tracker{store: s, name: workspace, dir: dir, scene: authors.NewScene(dir), turn: make(chan struct{}, 1)}
		t.unwatchable = s.unwatched
		for _, a := range s.running {
			if a.Reaches(dir) {
				t.scene.Add(a)
			}
		}
	}
	t.users++
	s.trackers = append(s.trackers, t)
	return t, nil
}

func (s *Store) release(t *tracker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.users--
	t.used = time.Now()
	count := len(s.trackers)
	s.trackers = slices.DeleteFunc(s.trackers, func(t *tracker) bool {
		surplus := count > maxTrackers || count > maxIdleTrackers && time.Since(t.used) > trackerLinger
		if !surplus || t.users > 0 || t.scene.HasSession() {
			return false
		}
		count--
		t.close()
		return true
	})
}
