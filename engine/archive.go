package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hearth/engine/event"
	"hearth/engine/gate"
	"hearth/engine/state"
	"hearth/engine/store"
	"hearth/engine/tool"
	"hearth/engine/words"
)

// The model's search returns so many other sessions, with so many hits in each.
const maxArchivedSessions, maxArchivedHits = 5, 2

// An archive is the [tool.Archive] of a session.
type archive struct {
	owner Client
	id    string
	gate  gate.Gate // another session may have had other secrets
	root  string    // if it is a subagent, whose answer the root's guests will see
}

// private returns [tool.ErrShared] if anyone but the owner would see what is found.
func (a archive) private(ctx context.Context) error {
	for _, id := range []string{a.id, a.root} {
		if id == "" {
			continue
		}
		s, err := a.owner.Session(ctx, id)
		if err != nil {
			return err
		}
		if len(s.Guests) > 0 {
			return tool.ErrShared
		}
	}
	return nil
}

// Search implements [tool.Archive].
func (a archive) Search(ctx context.Context, text string) (hits []tool.Hit, more bool, err error) {
	sessions, err := a.owner.Sessions(ctx)
	if err = errors.Join(err, a.private(ctx)); err != nil {
		return nil, false, err
	}
	sessions = slices.DeleteFunc(sessions, func(s state.Summary) bool { return s.User != a.owner.user || s.ID == a.id })
	results, err := a.owner.engine.opts.Store.Search(ctx, store.Query{Text: text, Sessions: sessions, MaxSessions: maxArchivedSessions, MaxHits: maxArchivedHits})
	// Indexing can take a while, and a guest may have come in it.
	if err = errors.Join(err, a.private(ctx)); err != nil {
		return nil, false, err
	}
	for _, found := range results.Sessions {
		for _, hit := range found.Hits {
			source, snippet := sourceIn(found.Session, hit.Time), a.gate.Secrets().HideSnippet(hit.Snippet)
			hits = append(hits, tool.Hit{Session: found.Session.ID, Seq: hit.Seq, Source: source, Snippet: snippet})
		}
	}
	return hits, results.More, nil
}

func sourceIn(s state.Summary, at time.Time) string {
	return fmt.Sprintf("%s, in %s: %s", at.Format(time.DateOnly), s.Workspace, words.Line(s.Title))
}

// Message implements [tool.Archive].
func (a archive) Message(ctx context.Context, id string, seq int64) (m tool.Message, err error) {
	if err := a.private(ctx); err != nil {
		return m, err
	}
	s, err := a.owner.Session(ctx, id)
	if err != nil || s.User != a.owner.user {
		return m, fmt.Errorf("the user has no session %s of their own", id)
	}
	events, err := a.owner.engine.opts.Store.Events(ctx, s.ID, seq-1, seq)
	if err != nil {
		return m, err
	}
	for _, e := range events {
		switch d := e.Data.(type) {
		case event.TurnStart:
			m.Source, m.Text = "user", d.Text
		case event.Message:
			m.Source, m.Text = "user", d.Text
		case event.Reply:
			m.Source, m.Text = "you", d.Text
		case event.ToolResult:
			m.Source, m.Text = d.Call.Tool+" "+d.Call.Subject, d.Text+"\n"+d.Diff
		default:
			continue
		}
		m.Text = a.gate.Mask(m.Text) // before recall splits it into parts
		m.Source += ", " + sourceIn(s, e.Time)
		return m, nil
	}
	return m, fmt.Errorf("session %s has no message %d; take a ref from a search", id, seq)
}
