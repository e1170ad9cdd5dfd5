package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"hearth/engine/event"
)

// slots holds each user to their running_turns. A user's tickets stand in one
// line, in the order that they were taken, and the first few of them have the slots.
type slots struct {
	mu    sync.Mutex
	lines map[string][]*ticket
	limit func(user string) int // zero is none
}

// A ticket is one run's place in its owner's line.
type ticket struct {
	user    string
	taken   time.Time
	granted chan struct{} // closed once it has a slot
	holds   bool          // whether it is
}

func (s *slots) take(user string, now time.Time) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &ticket{user: user, taken: now, granted: make(chan struct{})}
	s.lines[user] = append(s.lines[user], t)
	s.grant(user)
	return t
}

// leave gives up a slot, or a place in the line.
func (s *slots) leave(t *ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lines[t.user] = slices.DeleteFunc(s.lines[t.user], func(other *ticket) bool { return other == t })
	if s.grant(t.user); len(s.lines[t.user]) == 0 {
		delete(s.lines, t.user)
	}
}

// review is for when the limits have changed. A lower one takes no slot away.
func (s *slots) review() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for user := range s.lines {
		s.grant(user)
	}
}

func (s *slots) grant(user string) {
	limit := s.limit(user)
	for i, t := range s.lines[user] {
		if !t.holds && (limit == 0 || i < limit) {
			t.holds = true
			close(t.granted)
		}
	}
}

// awaitSlot returns once the turn may run. The wait is in the log, so that the
// turn keeps its place across a restart and its --timeout does not run.
func (t *turn) awaitSlot(ctx context.Context) error {
	held := !t.state().Held.IsZero()
	select {
	case <-t.ticket.granted:
	default:
		if !held && !t.chore {
			text := fmt.Sprintf("waiting for another of %s's turns to end: the limit running_turns is %d", t.ticket.user, t.session.engine.slots.limit(t.ticket.user))
			if err := t.Record(event.Held{Since: t.ticket.taken}, event.Notice{Text: text}); err != nil {
				return err
			}
			held = true
		}
		select {
		case <-t.ticket.granted:
		case <-ctx.Done():
		}
	}
	// A shutdown frees every slot, which must not cost a waiting turn its place.
	if ctx.Err() != nil || !held {
		return context.Cause(ctx)
	}
	return t.Record(event.Released{})
}
