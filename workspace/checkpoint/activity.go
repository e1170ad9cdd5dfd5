package checkpoint

import (
	"context"
	"slices"
	"sync"
	"time"

	"hearth/workspace/authors"
	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

// contestedInterval is how often a workspace is looked at while a session's command runs beside other activities.
// The shorter the time that a look covers, the fewer have done anything in it.
const contestedInterval = 100 * time.Millisecond

// Steps of one author that follow each other within batchGap share a look, up to maxBatch of them. The calls of one
// reply come that fast.
const (
	batchGap = 20 * time.Millisecond
	maxBatch = 32
)

// Begin announces an activity, in the workspace with this name or, for a person's, in none. It returns once all
// earlier changes have their authors. The caller calls end when the activity is over.
//
// It reports no error, since work goes on without a history. The next checkpoint reports it.
func (s *Store) Begin(ctx context.Context, workspace string, a *authors.Activity) (end func()) {
	s.recovery.Do(s.recoverWork)
	var own *tracker
	if len(a.Author.Spans) > 0 {
		own, _ = s.tracker(workspace)
	}
	if own != nil {
		own.join(ctx, a)
	} else {
		s.joinAll(ctx, a)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = append(s.running, a)
	for _, t := range s.trackers {
		if a.Reaches(t.dir) {
			t.scene.Add(a)
		}
	}
	ended := make(chan struct{})
	if own != nil {
		s.background.Go(panics.Logged(func() { own.follow(a, ended) }))
	}
	return sync.OnceFunc(func() {
		a.End()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.running = slices.DeleteFunc(s.running, func(other *authors.Activity) bool { return other == a })
		close(ended)
	})
}

// joinAll is for an activity whose changes no rewind will take back. They need only be kept apart from a session's.
func (s *Store) joinAll(ctx context.Context, a *authors.Activity) {
	s.mu.Lock()
	var shared []*tracker
	for _, t := range s.trackers {
		if a.Reaches(t.dir) && slices.ContainsFunc(t.scene.Activities(), inSpan) {
			t.users++
			shared = append(shared, t)
		}
	}
	s.mu.Unlock()
	for _, t := range shared {
		t.join(ctx, a)
		s.release(t)
	}
}

// join looks at the workspace, and then adds an activity to its scene.
func (t *tracker) join(ctx context.Context, a *authors.Activity) {
	unlock, err := t.lock(ctx)
	if err != nil {
		return
	}
	defer unlock()
	// A command or a move may have changed what is ignored, which decides what this one needs covered.
	rearranges := func(other *authors.Activity) bool { return !other.Exact || len(other.Claims()) > 1 }
	if t.root == nil || t.batches(a) && slices.ContainsFunc(t.scene.Activities(), rearranges) && t.hasNews() {
		t.glance(ctx, lookOptions{})
	}
	o := lookOptions{joining: a, cover: t.filesOf(a)}
	if a.Author.Kind == wire.BySession {
		o.cover = append(o.cover, t.namedIn(a.Command)...)
	}
	if t.watcher != nil && !t.batches(a) || t.worthAScan(a) || slices.ContainsFunc(o.cover, t.root.hides) {
		t.glance(ctx, o)
	}
	t.scene.Add(a)
	t.noteWork()
}

// batches reports whether the scene has only a few activities of the same author's, whose look has yet to come.
func (t *tracker) batches(a *authors.Activity) bool {
	present := t.scene.Activities()
	another := func(other *authors.Activity) bool { return !other.Author.Equal(a.Author) }
	return len(present) > 0 && len(present) < maxBatch && !slices.ContainsFunc(present, another)
}

// hasNews reports whether the watcher has seen a change since the last look.
func (t *tracker) hasNews() bool { return t.watcher != nil && !t.watcher.Quiet() }

func inSpan(a *authors.Activity) bool { return len(a.Author.Spans) > 0 }

// worthAScan reports whether an activity needs a look first even where, for want of a watcher, that is at every file.
// One author's activities need not be told apart, and an upload beside a running command has its claims.
func (t *tracker) worthAScan(a *authors.Activity) bool {
	upload := a.Exact && !inSpan(a)
	return slices.ContainsFunc(t.scene.Activities(), func(other *authors.Activity) bool {
		return !other.Author.Equal(a.Author) && (!upload || other.Ended())
	})
}

// glance is a look that nobody needs the result of.
func (t *tracker) glance(ctx context.Context, o lookOptions) {
	if t.root == nil && t.problem == nil {
		t.problem = t.store.prepare()
	}
	if t.problem == nil {
		_ = t.look(ctx, o) // it is kept in t.problem
	}
}

// follow records the changes of a session's activity as they come, and releases the tracker after the last.
func (t *tracker) follow(a *authors.Activity, ended <-chan struct{}) {
	defer t.store.collectSoon()
	defer t.store.release(t)
	glance := func() time.Duration {
		start := time.Now()
		unlock, _ := t.lock(context.Background())
		defer unlock()
		if t.watcher != nil {
			t.glance(context.Background(), lookOptions{})
		}
		return time.Since(start)
	}
	timer := time.NewTimer(contestedInterval)
	defer timer.Stop()
	for {
		select {
		case <-ended:
			if t.batches(a) {
				timer.Reset(batchGap)
				select {
				case <-timer.C:
				case <-t.store.closing.Done():
				}
			}
			// If a later one has joined without a look, its own serves both.
			present := t.scene.Activities()
			if i := slices.Index(present, a); i >= 0 && !slices.ContainsFunc(present[i+1:], inSpan) {
				glance()
			}
			return
		case <-timer.C:
		}
		var took time.Duration
		if !a.Exact && len(t.scene.Activities()) > 1 {
			took = glance()
		}
		timer.Reset(max(contestedInterval, 4*took))
	}
}
