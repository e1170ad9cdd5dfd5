package engine

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"time"

	"hearth/engine/event"
	"hearth/engine/gate"
	"hearth/engine/prompt"
	"hearth/engine/state"
	"hearth/workspace/panics"
)

// A session is a loaded log. The fields after holders belong to its own
// goroutine, and so do all its methods but do.
type session struct {
	engine  *Engine
	id      string
	log     *slog.Logger
	inbox   chan func()
	feed    *feed
	holders int // guarded by engine.mu

	loaded       bool
	state        state.State
	conversation *prompt.Conversation
	bookmark     *prompt.Bookmark // what it points to belongs to the running turn
	noticed      map[string]bool  // the notices given so far
	recent       []event.Event    // for viewers, while a turn runs
	gate         gate.Gate        // the latest turn's
	announced    int              // ports, since the log was loaded

	turn *turn // nil unless one is running
	// rewinding, while a rewind is under way, is closed at its end.
	rewinding <-chan struct{}
	stalled   error            // why the running turn cannot store its events
	stranded  map[string]error // why it, or a child's, waits for its host, by session
}

// own is the session's goroutine. It ends when nobody has needed it for a while.
func (s *session) own() {
	linger := s.engine.opts.Timing.Linger
	idle := time.NewTimer(linger)
	defer idle.Stop()
	for {
		select {
		case message := <-s.inbox:
			message()
		case <-idle.C:
			if s.engine.unload(s) {
				return
			}
		case <-s.engine.drained:
			return
		}
		idle.Reset(linger)
	}
}

// do runs f on the session's goroutine, and waits for it. The caller holds the session.
func (s *session) do(f func() error) error {
	done := make(chan error)
	s.inbox <- func() { done <- s.contain(f) }
	return <-done
}

// contain turns a panic into an error, so that a bug harms only this session.
// It is safe on any goroutine.
func (s *session) contain(f func() error) (err error) {
	defer panics.AsError(&err, "session", s.id)
	return f()
}

func (s *session) load() error {
	if s.loaded {
		return nil
	}
	s.state, s.conversation, s.noticed = state.New(s.id), &prompt.Conversation{}, map[string]bool{}
	s.recent, s.bookmark = nil, &prompt.Bookmark{} // a rewind may have left the last one behind
	lineage, err := s.engine.lineage(context.Background(), s.id, math.MaxInt64)
	if err != nil {
		return err
	}
	for e, err := range s.engine.opts.Store.Replay(context.Background(), s.id) {
		if err != nil {
			return err
		}
		if s.state = s.state.After(e); lineage.Holds(e.Seq) {
			s.absorb(e)
		}
	}
	s.loaded = true
	if s.turn == nil { // whoever asked went with the last daemon
		_ = s.retract(func(event.Approval) bool { return true })
	}
	if s.state.Upkeep != nil && !s.state.Open() { // its run is gone, and so is whoever waited for it
		_ = s.append(event.UpkeepEnd{Problem: "the server stopped first"}) // if this fails, it is done before the next request
	}
	return nil
}

// absorb applies a stored event to all but s.state.
func (s *session) absorb(e event.Event) {
	s.conversation.Apply(e)
	switch d := e.Data.(type) {
	case event.Notice:
		s.noticed[d.Text] = true
	case event.Reply, event.Retry, event.TurnEnd, event.Suspended:
		s.feed.withDraft(func(d *drafting) { *d = drafting{output: d.output} })
	case event.ToolResult:
		s.feed.withDraft(func(d *drafting) { d.output = "" })
	}
}

// append numbers, stores and publishes events, all or none.
func (s *session) append(data ...event.Data) error {
	events := make([]event.Event, len(data))
	for i, d := range data {
		d = s.gate.Event(d)
		wire, err := s.conversation.Encode(d)
		if err != nil {
			return err
		}
		events[i] = event.Event{Data: d, Wire: wire}
	}
	return s.commit(events...)
}

// A storeError is an append that failed, most likely on a full disk. It changed nothing.
type storeError struct{ error }

func (e storeError) Error() string {
	return fmt.Sprintf("the session cannot be saved: %v; free some space on the server's disk", e.error)
}

// now returns the time as the store keeps it.
func (s *session) now() time.Time { return s.engine.opts.Timing.Now().UTC().Truncate(time.Millisecond) }

func (s *session) commit(events ...event.Event) error {
	if len(events) == 0 {
		return nil
	}
	next, now := s.state, s.now()
	for i := range events {
		events[i].Seq, events[i].Time = next.Seq+1, now
		next = next.After(events[i])
	}
	if err := s.engine.opts.Store.Append(context.Background(), next.Summary, events); err != nil {
		return storeError{err}
	}
	if len(next.Guests) < len(s.state.Guests) {
		defer s.relist(s.state.Summary) // for the one who has lost it
	}
	s.state, s.stalled, s.recent = next, nil, followedBy(s.recent, events)
	if next.Phase != state.Running { // an idle terminal would keep them in memory
		s.recent = nil
	}
	for _, e := range events {
		if s.absorb(e); s.engine.opts.Observe != nil {
			s.engine.opts.Observe(e)
		}
	}
	s.publish()
	s.relist(next.Summary)
	s.tellParent(events)
	s.engine.tellExtensions(next.Summary, events)
	return nil
}

// notice tells people something, unless this session has told them before.
func (s *session) notice(texts ...string) error {
	var notices []event.Data
	for _, text := range texts {
		if !s.noticed[text] {
			notices = append(notices, event.Notice{Text: text})
		}
	}
	return s.append(notices...)
}

// stall shows the session as paused, until it next stores an event.
func (s *session) stall(err error) {
	s.stalled = err
	s.publish()
}

func (s *session) publish() {
	summary := s.state.Summary
	if why := s.obstacle(); why != nil {
		summary.Phase, summary.Status, summary.Reason = state.Paused, event.Paused, why.Error()
	}
	s.feed.publish(frame{summary: summary, recent: s.recent, calls: s.state.Calls, asking: s.state.Sent != nil})
}
