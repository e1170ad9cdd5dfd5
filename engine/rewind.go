package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"hearth/engine/event"
	"hearth/engine/state"
	"hearth/engine/store"
	"hearth/workspace"
	"hearth/workspace/wire"
)

// A Rewind says how far back to go, and with what.
type Rewind struct {
	// Turn is the one to go to the start of. Zero undoes the last rewind, as far as that went.
	Turn        int
	Files, Chat bool
}

// A Return is what a rewind did.
type Return struct {
	// Files is nil if they were left, or the session had not changed any since.
	Files *wire.Restoration
	Chat  bool
	// Prompt is that of the turn, to be mended and sent again.
	Prompt string
}

// A waypoint is a place in a log to return to.
type waypoint struct {
	seq    int64  // the last event before it
	tree   string // the files there; empty if they are not to be touched
	chat   bool
	prompt string
	spans  []span // the session's own changes since
}

// Rewind takes a session back. It deletes nothing, so it can itself be undone.
func (c Client) Rewind(ctx context.Context, id string, r Rewind) (done Return, err error) {
	summary, err := c.reach(ctx, id, rewinding)
	if err != nil {
		return done, err
	}
	ctx = context.WithoutCancel(ctx) // half a rewind is worse than none
	// On the session's goroutine, no turn can start meanwhile. This takes too long for enter, which an admin's acts wait for.
	err = c.engine.with(summary.ID, func(s *session) error {
		if err := c.may(s.state.Summary, rewinding); err != nil {
			return err
		}
		if s.state.Open() || s.turn != nil {
			return fmt.Errorf("session %s is %s; first stop it with `%s stop %s`", s.id, busy(s.state.Summary), SSH, s.id)
		}
		h, err := c.engine.history(ctx, s.id)
		if err != nil {
			return err
		}
		to, err := h.waypoint(r)
		if err == nil && to.tree != "" {
			err = c.aloneIn(ctx, s.state.Workspace)
		}
		if err == nil {
			done, err = s.rewind(ctx, r.Turn, to)
		}
		return err
	})
	return done, err
}

// busy says what a session that has a turn open, or a run, is doing.
func busy(s state.Summary) string {
	if s.Open() {
		return string(s.Phase)
	}
	return "being rewritten"
}

func (h timeline) waypoint(r Rewind) (waypoint, error) {
	if r.Turn == 0 {
		return h.beforeLastRewind()
	}
	start, err := h.start(r.Turn)
	if err != nil {
		return waypoint{}, err
	}
	if h.torn != nil && h.torn.seq > h.turns[len(h.turns)-1].Seq {
		// Another would become the last, and what this one has removed could not be had back.
		return waypoint{}, errors.New("the last rewind was interrupted; first go back to before it, with --undo")
	}
	to := waypoint{seq: start.Seq - 1, chat: r.Chat, prompt: start.Data.(event.TurnStart).Text, spans: h.since(start.Seq)}
	if r.Files && len(to.spans) > 0 {
		if err := to.spans[0].usable(); err != nil {
			return to, fmt.Errorf("%w; --chat rewinds the conversation alone", err)
		}
		to.tree = to.spans[0].Before
	}
	return to, nil
}

func (h timeline) beforeLastRewind() (waypoint, error) {
	switch {
	case h.torn != nil:
		return waypoint{tree: h.torn.Before, spans: h.since(h.torn.seq - 1)}, nil
	case len(h.rewinds) == 0:
		return waypoint{}, errors.New("the session has not been rewound, so there is nothing to undo")
	}
	last := h.rewinds[len(h.rewinds)-1]
	undone := last.Data.(event.Rewound)
	to := waypoint{seq: last.Seq - 1, chat: undone.Chat != nil, spans: h.since(last.Seq)}
	if undone.Files != "" {
		to.spans = h.spans[len(h.spans)-len(to.spans)-1:] // from the rewind's own
	}
	if len(to.spans) > 0 {
		to.tree = to.spans[0].Before
	}
	return to, nil
}

// aloneIn keeps files from being swapped under a turn that is working on them.
func (c Client) aloneIn(ctx context.Context, name string) error {
	sessions, err := c.SessionsIn(ctx)
	for _, other := range sessions[name] {
		if other.Phase == state.Running || len(other.Awaited()) > 0 {
			return fmt.Errorf("session %s is running in the same workspace; wait for it, or stop it with `%s stop %s`", other.ID, SSH, other.ID)
		}
	}
	return err
}

func (s *session) rewind(ctx context.Context, turn int, to waypoint) (done Return, err error) {
	done = Return{Chat: to.chat, Prompt: to.prompt}
	rewound := event.Rewound{Turn: turn, By: s.state.User, Note: to.note(turn)}
	if to.chat {
		then, err := s.engine.stateAt(ctx, s.id, to.seq)
		if err != nil {
			return done, err
		}
		rewound.Chat = then.Thread()
	}
	var events []event.Data
	switch {
	case to.tree != "":
		if rewound.Files, done.Files, err = s.restore(ctx, to); err != nil {
			return done, err
		}
		events = append(events, event.Checkpoint{Tree: done.Files.Tree, End: true})
	case !to.chat:
		return done, nil
	}
	if err := s.append(append(events, rewound)...); err != nil || !to.chat {
		return done, err
	}
	s.loaded = false // the conversation is folded again, along its new lineage
	return done, s.load()
}

// note says what the model must know if its conversation will not match the files.
func (w waypoint) note(turn int) string {
	switch {
	case w.tree != "" && !w.chat && turn == 0:
		return "The user has undone their rewind of the files. Read a file again before you rely on it."
	case w.tree != "" && !w.chat:
		return fmt.Sprintf("The user has put the files back as they were before their prompt number %d. Changes since then are gone.", turn)
	case w.tree == "" && len(w.spans) > 0:
		return event.FilesMovedOn
	}
	return ""
}

// restore returns the checkpoint of the files as they were, and what became of them.
func (s *session) restore(ctx context.Context, to waypoint) (string, *wire.Restoration, error) {
	w := s.engine.Client(s.state.User).Workspace(s.state.Workspace)
	now, err := reread(ctx, w, wire.Snapshot, wire.None{})
	if err != nil {
		return "", nil, fmt.Errorf("nothing was rewound, since it could not have been undone: %w", err)
	}
	if err := s.append(event.Checkpoint{Tree: now.Tree, Rewind: true}); err != nil {
		return "", nil, err
	}
	done, err := workspace.Call(ctx, w, wire.Restore, wire.RestoreArgs{Tree: to.tree, Now: now.Tree, Spans: closed(to.spans, now.Tree)})
	if err != nil {
		return "", nil, errors.Join(err, s.abandonRestore(ctx, w, now.Tree))
	}
	return now.Tree, &done, nil
}

// abandonRestore closes the span of a restore that has failed.
func (s *session) abandonRestore(ctx context.Context, w workspace.Workspace, before string) error {
	after, _ := reread(ctx, w, wire.Snapshot, wire.None{})
	err := s.append(event.Checkpoint{Tree: after.Tree, End: true})
	if after.Tree != before {
		err = errors.Join(err, fmt.Errorf("some files may have been rewound; go back with `%s rewind %s --undo`", SSH, s.id))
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
