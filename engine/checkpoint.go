package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"hearth/engine/event"
	"hearth/engine/history"
	"hearth/engine/state"
	"hearth/workspace"
	"hearth/workspace/wire"
)

// checkpoint opens a span before a change, unless one is open. A workspace that
// cannot be saved is still worked in: people are told, and a rewind refuses.
func (t *turn) checkpoint(ctx context.Context, st state.State) error {
	if st.Changing {
		return nil
	}
	taken, err := reread(ctx, t.workspace, wire.Snapshot, wire.None{})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case workspace.Outage(err) != nil:
		return err
	case err != nil:
		return cmp.Or(t.Record(event.Checkpoint{Problem: err.Error()}), t.notice("there is no checkpoint, so these changes cannot be rewound: "+err.Error()))
	}
	return t.Record(event.Checkpoint{Tree: taken.Tree})
}

// wrapUp looks at what a run has left, however it ended. It is cut short only
// by a shutdown, after which the run goes on.
func (t *turn) wrapUp(waiting bool) error {
	e := t.session.engine
	ctx, st := e.ctx, t.state()
	if awaited := st.Awaited(); !waiting && len(awaited) > 0 && ctx.Err() == nil {
		for _, c := range awaited {
			_ = e.stopFamily(ctx, c.Child, dismissal) // one that goes on stops itself at its next step
		}
		if err := t.persist(t.session.hearAll); err != nil {
			return err
		}
	}
	if st.Changing && (!waiting || len(st.Awaited()) == 0) { // what its subagents change is the turn's too
		// Without this, others' changes up to the next checkpoint merely count as the session's.
		if taken, err := reread(ctx, t.workspace, wire.Snapshot, wire.None{}); err == nil {
			if err := t.Record(event.Checkpoint{Tree: taken.Tree, End: true}); err != nil {
				return err
			}
		}
	}
	if st.Branch != "" && t.link != nil && !waiting && ctx.Err() == nil {
		return t.reportBranch(ctx, st)
	}
	return nil
}

// A span is a time in which the session changed files.
type span struct {
	wire.Span       // After is empty if it is still open
	seq       int64 // of the event that opened it
	end       int64 // of the one that closed it, if any has
	turn      int64 // of the TurnStart that it belongs to; zero for a rewind's
	problem   string
}

// A timeline is the outline of a log: its turns, checkpoints and rewinds.
type timeline struct {
	turns   []event.Event // the TurnStart of each turn in the conversation
	spans   []span        // all of them, since files do not go back with the conversation
	rewinds []event.Event
	// torn is the span of a rewind that changed files and was never finished, unless another rewind has followed.
	torn *span
}

func (e *Engine) history(ctx context.Context, id string) (h timeline, _ error) {
	for ev, err := range e.opts.Store.Some(ctx, id, event.TurnStart{}, event.Checkpoint{}, event.Rewound{}, event.Forked{}) {
		if err != nil {
			return h, err
		}
		switch d := ev.Data.(type) {
		case event.TurnStart:
			h.turns = append(h.turns, ev)
		case event.Rewound:
			h.rewinds, h.torn = append(h.rewinds, ev), nil
		case event.Forked:
			h.torn = nil
		case event.Checkpoint:
			h.add(ev.Seq, d)
		}
	}
	lineage := event.LineageOf(h.rewinds, math.MaxInt64)
	h.turns = slices.DeleteFunc(h.turns, func(ev event.Event) bool { return !lineage.Holds(ev.Seq) })
	return h, nil
}

func (h *timeline) add(seq int64, c event.Checkpoint) {
	if n := len(h.spans); n > 0 && h.spans[n-1].After == "" {
		h.spans[n-1].After, h.spans[n-1].end = c.Tree, seq
	}
	if c.End {
		if h.torn != nil && h.torn.Before == c.Tree { // it had changed nothing
			h.torn = nil
		}
		return
	}
	opened := span{Span: wire.Span{Before: c.Tree, Restores: c.Rewind}, seq: seq, problem: c.Problem}
	if c.Rewind {
		h.torn = cmp.Or(h.torn, &opened)
	} else if len(h.turns) > 0 {
		opened.turn = h.turns[len(h.turns)-1].Seq
	}
	h.spans = append(h.spans, opened)
}

// start returns the event that started a turn.
func (h timeline) start(turn int) (event.Event, error) {
	if turn < 1 || turn > len(h.turns) {
		return event.Event{}, fmt.Errorf("there is no turn %d: they count from 1, and the session has %d", turn, len(h.turns))
	}
	return h.turns[turn-1], nil
}

// since returns the spans that opened after an event.
func (h timeline) since(seq int64) []span {
	return slices.DeleteFunc(slices.Clone(h.spans), func(s span) bool { return s.seq <= seq })
}

// closed returns spans as the worker takes them: one that is open lasts until now.
func closed(spans []span, now string) []wire.Span {
	var all []wire.Span
	for _, s := range spans {
		if s.Before != "" {
			s.After = cmp.Or(s.After, now)
			all = append(all, s.Span)
		}
	}
	return all
}

func (s span) usable() error {
	if s.Before == "" {
		return fmt.Errorf("the files were changed without a checkpoint, because: %s", s.problem)
	}
	return nil
}

// Diff writes a patch of all that a session has changed or, unless turn is zero, one of its turns.
func (c Client) Diff(ctx context.Context, id string, turn int, to io.Writer) error {
	summary, err := c.reach(ctx, id, comparing)
	if err != nil {
		return err
	}
	spans, err := c.engine.spansOf(ctx, summary.ID, turn)
	if err != nil {
		return err
	}
	return c.engine.patch(ctx, summary, spans, to)
}

func (e *Engine) spansOf(ctx context.Context, id string, turn int) ([]span, error) {
	h, err := e.history(ctx, id)
	if err != nil {
		return nil, err
	}
	spans := h.spans
	if turn != 0 {
		start, err := h.start(turn)
		if err != nil {
			return nil, err
		}
		spans = slices.DeleteFunc(spans, func(s span) bool { return s.turn != start.Seq })
	}
	for _, s := range spans {
		if err := s.usable(); err != nil {
			return nil, err
		}
	}
	return spans, nil
}

// patch writes what some of a session's spans have changed.
func (e *Engine) patch(ctx context.Context, s state.Summary, spans []span, to io.Writer) (err error) {
	if len(spans) == 0 {
		return nil
	}
	w := e.Client(s.User).Workspace(s.Workspace)
	var now wire.Checkpoint
	if spans[len(spans)-1].After == "" {
		if now, err = workspace.Call(ctx, w, wire.Snapshot, wire.None{}); err != nil {
			return err
		}
	}
	return w.Patch(ctx, wire.PatchArgs{Spans: closed(spans, now.Tree)}, to)
}

func readDiff(limits history.Limits, write func(io.Writer) error) (history.Diff, error) {
	patch, sink := io.Pipe()
	defer patch.Close()
	go func() { sink.CloseWithError(write(sink)) }() // closing patch ends it
	return history.ReadDiff(patch, limits)
}
