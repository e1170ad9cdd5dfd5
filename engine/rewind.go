package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"hearth/engine/event"
	"hearth/engine/history"
	"hearth/engine/state"
	"hearth/engine/store"
)

// Rewind takes a session back. It deletes nothing, so it can itself be undone.
//
// The files can take minutes, so that work is not done on the session's goroutine. Meanwhile the session can be
// watched and stopped, and whatever would change it waits.
func (c Client) Rewind(ctx context.Context, id string, r history.Rewind) (done history.RewindResult, err error) {
	summary, err := c.reach(ctx, id, rewinding)
	if err != nil {
		return done, err
	}
	s, err := c.engine.acquire(summary.ID)
	if err != nil {
		return done, err
	}
	defer c.engine.release(s)
	finished := make(chan struct{})
	err = c.enter(s.id, rewinding, func(s *session) error {
		if s.state.Open() || s.turn != nil {
			return fmt.Errorf(
				"session %s is %s; first stop it with `%s stop %s`",
				s.id,
				busy(s.state.Summary),
				SSH,
				s.id,
			)
		}
		s.rewinding = finished
		return nil
	})
	if err != nil {
		return done, err
	}
	defer close(finished)
	defer func() { _ = s.do(func() error { s.rewinding = nil; return nil }) }()

	done, err = c.rewind(context.WithoutCancel(ctx), s, summary, r) // half a rewind is worse than none
	if errors.As(err, new(history.TornError)) {
		err = fmt.Errorf("%w\nsome files may have been rewound; go back with `%s rewind %s --undo`", err, SSH, s.id)
	}
	return done, err
}

func (c Client) rewind(
	ctx context.Context,
	s *session,
	summary state.Summary,
	r history.Rewind,
) (done history.RewindResult, err error) {
	timeline, err := c.engine.timeline(ctx, s.id)
	if err != nil {
		return done, err
	}
	to, err := timeline.Waypoint(r)
	if done = (history.RewindResult{Chat: to.Chat, Prompt: to.Prompt}); err != nil || !to.Chat && !to.Files {
		return done, err
	}
	rewound := event.Rewound{Turn: r.Turn, By: summary.User}
	if to.Chat {
		then, err := c.engine.stateAt(ctx, s.id, to.Seq)
		if err != nil {
			return done, err
		}
		rewound.Chat = then.Thread()
	}
	var events []event.Data
	if to.Files {
		if err := c.aloneIn(ctx, summary.Workspace); err != nil {
			return done, err
		}
		record := func(k event.Checkpoint) error { return s.do(func() error { return s.append(k) }) }
		report, err := c.engine.filesOf(summary).Rewind(ctx, to, record)
		if err != nil {
			return done, err
		}
		done.Files, rewound.Files = &report, report.Before.Tree
		events = append(events, event.Checkpoint{Tree: report.After.Tree, End: true})
	}
	rewound.Note = to.Note(done.Files)
	return done, s.do(func() error {
		if err := s.append(append(events, rewound)...); err != nil || !to.Chat {
			return err
		}
		s.loaded = false // the conversation is folded again, along its new lineage
		return s.load()
	})
}

// busy says what a session that has a turn open, or a run, is doing.
func busy(s state.Summary) string {
	if s.Open() {
		return string(s.Phase)
	}
	return "being rewritten"
}

// aloneIn keeps files from being swapped under a turn that is working on them.
func (c Client) aloneIn(ctx context.Context, name string) error {
	sessions, err := c.SessionsIn(ctx)
	for _, other := range sessions[name] {
		if other.Phase == state.Running || len(other.Awaited()) > 0 {
			return fmt.Errorf(
				"session %s is running in the same workspace; wait for it, or stop it with `%s stop %s`",
				other.ID,
				SSH,
				other.ID,
			)
		}
	}
	return err
}

// stateAt returns a session's state after one of its events.
func (e *Engine) stateAt(ctx context.Context, id string, seq int64) (state.State, error) {
	st := state.New(id)
	for ev, err := range e.opts.Store.Replay(ctx, id) {
		if err != nil || ev.Seq > seq {
			return st, err
		}
		st = st.After(ev)
	}
	return st, nil
}

func (e *Engine) lineage(ctx context.Context, id string, upTo int64) (event.Lineage, error) {
	return lineageIn(ctx, e.opts.Store, id, upTo)
}

func lineageIn(ctx context.Context, db *store.Store, id string, upTo int64) (event.Lineage, error) {
	var rewinds []event.Event
	for ev, err := range db.Some(ctx, id, event.Rewound{}) {
		if err != nil {
			return event.Lineage{}, err
		}
		rewinds = append(rewinds, ev)
	}
	return event.LineageOf(rewinds, upTo), nil
}

// thread yields the events that make up a session's conversation as it was after
// one of them, and all checkpoints until then, since files do not go back with it.
func (e *Engine) thread(ctx context.Context, id string, upTo int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		lineage, err := e.lineage(ctx, id, upTo)
		if err != nil {
			yield(event.Event{}, err)
			return
		}
		for ev, err := range e.opts.Store.Replay(ctx, id) {
			_, checkpoint := ev.Data.(event.Checkpoint)
			if ev.Seq > upTo || (err != nil || checkpoint || lineage.Holds(ev.Seq)) && !yield(ev, err) {
				return
			}
		}
	}
}
