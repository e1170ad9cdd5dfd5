package engine

import (
	"context"

	"hearth/engine/event"
	"hearth/engine/history"
	"hearth/engine/state"
	"hearth/workspace"
	"hearth/workspace/wire"
)

func (t *turn) files() history.Files {
	return history.Files{Workspace: t.workspace, Session: t.session.id}
}

// author returns who the worker gives the turn's changes to. It is safe on any goroutine.
func (t *turn) author() wire.Author {
	author := wire.Author{Kind: wire.BySession, Session: t.session.id}
	if spans := t.spans.Load(); spans != nil {
		author.Spans = *spans
	}
	return author
}

// checkpoint opens a span before a change, unless one is open. A workspace that
// cannot be saved is still worked in: people are told, and a rewind refuses.
func (t *turn) checkpoint(ctx context.Context, st state.State) error {
	if st.Changing {
		return t.joinSpans(st)
	}
	opened, err := t.files().OpenSpan(ctx)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case workspace.Outage(err) != nil:
		return err
	case err != nil:
		if err := t.Record(event.Checkpoint{Problem: err.Error()}); err != nil {
			return err
		}
		return t.notice("there is no checkpoint, so these changes cannot be rewound: " + err.Error())
	}
	if err := t.Record(opened); err != nil {
		return err
	}
	return t.joinSpans(t.state())
}

// joinSpans gives the turn's changes to its open span, and to those of the sessions that it works for.
// None of them closes before the run ends.
func (t *turn) joinSpans(st state.State) error {
	if t.spans.Load() != nil {
		return nil
	}
	var spans []string
	for {
		if st.Changing && st.Span != "" {
			spans = append(spans, st.Span)
		}
		if st.Parent == "" {
			t.spans.Store(&spans)
			return nil
		}
		err := t.session.engine.with(st.Parent, func(parent *session) error {
			st = parent.state
			return nil
		})
		if err != nil {
			return err
		}
	}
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
		// The session's changes are on record without this. It only adds a state that can be restored.
		if taken, err := t.files().Snapshot(ctx, wire.AfterTurn); err == nil {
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
