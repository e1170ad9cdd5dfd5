package engine

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"hearth/engine/event"
	"hearth/engine/state"
)

// A Draft is the reply that is being written, as far as it has got. It grows
// until a Reply, Retry, Suspended or TurnEnd event, and is never stored.
type Draft struct {
	Text, Reasoning string
	// Output is the last lines of the command that is running, until its result.
	Output string
}

// A feed holds the latest frame of a session that is loaded or watched.
// Publishing swaps a pointer, so it takes the same time with any number of
// viewers, however slow.
type feed struct {
	latest  atomic.Pointer[frame]
	holders int // guarded by Engine.mu
	viewers atomic.Int32

	// mu is held to publish. A turn revises the draft from its own goroutine, since a
	// message to the session's for every token would cost more than the token does.
	mu       sync.Mutex
	draft    drafting
	withheld bool // the draft has been revised since the latest frame, with nobody looking
}

type drafting struct {
	text, reasoning strings.Builder
	output          string
}

type frame struct {
	summary  state.Summary
	draft    Draft
	calls    []state.Call  // that have no result
	recent   []event.Event // the last few up to the summary's, without their encoded messages
	asking   bool          // a request has no reply
	removed  bool          // the session is gone, and there is no summary
	outdated chan struct{}
}

// maxRecent is about the events of one step.
const maxRecent = 6

// followedBy returns the last few of some events and those that come next, for a frame.
func followedBy(recent, next []event.Event) []event.Event {
	all := slices.Concat(recent[min(max(len(recent)+len(next)-maxRecent, 0), len(recent)):], next[max(len(next)-maxRecent, 0):])
	for i := range all {
		all[i].Wire = nil
	}
	return all
}

// since returns the events after one, if the frame has them all. A viewer that keeps up thus reads nothing from the store.
func (f *frame) since(seq int64) []event.Event {
	if missed := f.summary.Seq - seq; missed <= int64(len(f.recent)) {
		return slices.Clone(f.recent[len(f.recent)-int(missed):])
	}
	return nil
}

// publish shows a frame, with the draft as it stands.
func (f *feed) publish(next frame) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.swap(next)
}

// revise changes the draft, and shows that with the latest frame if anyone is looking.
func (f *feed) revise(change func(*drafting)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.draft)
	f.withheld = true
	if latest := f.latest.Load(); latest != nil && f.viewers.Load() > 0 {
		f.swap(*latest)
	}
}

// refresh brings the frame up to date for a viewer that has just been counted in.
func (f *feed) refresh(stored state.Summary) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if latest := f.latest.Load(); latest == nil {
		f.swap(frame{summary: stored})
	} else if f.withheld {
		f.swap(*latest)
	}
}

// withDraft reads the draft, or makes a change that must show only with the next frame.
func (f *feed) withDraft(use func(*drafting)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	use(&f.draft)
}

func (f *feed) swap(next frame) {
	next.draft, next.outdated = Draft{f.draft.text.String(), f.draft.reasoning.String(), f.draft.output}, make(chan struct{})
	f.withheld = false
	if old := f.latest.Swap(&next); old != nil {
		close(old.outdated)
	}
}

// freshen replaces stored summaries by published ones that say more: that a
// turn is stalled, or waits for its host, is not stored.
func (e *Engine) freshen(summaries []state.Summary) []state.Summary {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i, s := range summaries {
		if feed := e.feeds[s.ID]; feed != nil {
			if f := feed.latest.Load(); f != nil && f.summary.Seq == s.Seq {
				summaries[i] = f.summary
			}
		}
	}
	return summaries
}

// holdFeed and releaseFeed are called with e.mu held.
func (e *Engine) holdFeed(id string) *feed {
	if e.feeds[id] == nil {
		e.feeds[id] = &feed{}
	}
	e.feeds[id].holders++
	return e.feeds[id]
}

func (e *Engine) releaseFeed(id string) {
	if e.feeds[id].holders--; e.feeds[id].holders == 0 {
		delete(e.feeds, id)
	}
}
