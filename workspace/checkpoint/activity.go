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
	if own != nil && !a.Exact {
		own.lookLater(contestedInterval)
	}
	return sync.OnceFunc(func() { s.end(a, own) })
}

func (s *Store) end(a *authors.Activity, own *tracker) {
	a.End()
	if own != nil {
		defer s.release(own)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = slices.DeleteFunc(s.running, func(other *authors.Activity) bool { return other == a })
	switch {
	case own == nil:
	case own.batches(a):
		own.lookLater(batchGap)
	default:
		own.lookLater(0)
	}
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

// lookLater has the changes of the sessions' activities recorded after a delay, in place of any earlier such wish.
// A timer serves, since to start a goroutine at each step would lengthen the gap between steps. The caller holds store.mu.
func (t *tracker) lookLater(delay time.Duration) {
	if t.timer == nil {
		t.timer = time.AfterFunc(delay, panics.Logged(t.follow))
	} else {
		t.timer.Reset(delay)
	}
}

// follow is the timer's function. It looks if a session's activity has ended, or if its command runs beside another.
func (t *tracker) follow() {
	s := t.store
	s.mu.Lock()
	if s.closing.Err() != nil || !slices.Contains(s.trackers, t) {
		s.mu.Unlock()
		return
	}
	t.users++
	s.background.Add(1)
	s.mu.Unlock()
	defer s.background.Done()
	defer s.collectSoon()
	defer s.release(t)

	began := time.Now()
	t.catchUp()
	s.mu.Lock()
	defer s.mu.Unlock()
	present := t.scene.Activities()
	// If one has ended meanwhile, it has set the timer itself.
	if slices.ContainsFunc(present, isRunningCommand) && !slices.ContainsFunc(present, hasEndedInSpan) {
		t.lookLater(max(contestedInterval, 4*time.Since(began)))
	}
}

func isRunningCommand(a *authors.Activity) bool { return inSpan(a) && !a.Exact && !a.Ended() }

func hasEndedInSpan(a *authors.Activity) bool { return inSpan(a) && a.Ended() }

func (t *tracker) catchUp() {
	unlock, _ := t.lock(context.Background()) // which fails only when its context ends
	defer unlock()
	present := t.scene.Activities()
	contested := len(present) > 1 && slices.ContainsFunc(present, isRunningCommand)
	if t.watcher != nil && (contested || slices.ContainsFunc(present, hasEndedInSpan)) {
		t.glance(context.Background(), lookOptions{})
	}
}
