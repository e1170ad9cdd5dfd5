package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hearth/engine/event"
	"hearth/engine/goal"
	"hearth/engine/state"
	"hearth/engine/words"
	"hearth/workspace/panics"
)

// A subagent or a planner is a session of its own, and nothing blocks on it. The
// parent's run ends when it has only children to wait for, and their reports start
// the next. A report is read from the child's log, so one that a crash has lost is
// simply read again.
//
// A parent's goroutine may wait on a child's, and so never the other way round.

// maxAnswerBytes bounds what a child's answer adds to its parent's conversation.
const maxAnswerBytes = 64 << 10

// dismissal is who stops a child that nobody awaits any longer.
const dismissal = "the end of its parent's turn"

// blocked reports whether a running turn can do nothing until a child reports.
func blocked(st state.State) bool {
	planner, _ := st.Planner()
	switch claim := st.Pursuit.Claim; {
	case planner.Awaited:
		return true
	case len(st.Calls) > 0:
		return st.Calls[0].Pending()
	case claim != nil:
		return claim.Decision != goal.Continue && len(st.Awaited()) > 0
	}
	return answered(st) && len(st.Awaited()) > 0
}

// tellParent has a child's parent read the events that it has just stored, if they matter there.
func (s *session) tellParent(events []event.Event) {
	e, parent, child := s.engine, s.state.Parent, s.id
	if parent == "" || !slices.ContainsFunc(events, concernsParent) {
		return
	}
	e.owners.Go(func() {
		defer panics.Log()
		// After any other error, the parent's next run or the next start reads them.
		for errors.As(e.with(parent, func(p *session) error { return p.hear(child) }), new(storeError)) {
			select {
			case <-time.After(stallRetry):
			case <-e.ctx.Done():
			}
		}
	})
}

func concernsParent(e event.Event) bool {
	switch e.Data.(type) {
	case event.Usage, event.Approval, event.Decision, event.TurnEnd, event.Report, event.Halted:
		return true
	}
	return false
}

func (s *session) hearAll() (err error) {
	for _, c := range s.state.Children {
		err = errors.Join(err, s.hear(c.Child))
	}
	return err
}

// hear records what a child has done since it was last heard.
func (s *session) hear(id string) error {
	c, ok := s.state.Child(id)
	if !ok {
		return nil
	}
	ctx, db := context.Background(), s.engine.opts.Store
	found, err := db.Matching(ctx, s.state.User, id)
	if err != nil {
		return err
	}
	if len(found) == 0 || found[0].Turn < c.Turn {
		if !c.Awaited {
			return nil
		}
		return s.proceed(event.Report{Child: id, UpTo: c.After, Last: true, End: &event.TurnEnd{Status: event.Failed, Reason: "the server stopped before it could start"}})
	}
	events, err := db.Events(ctx, id, c.After, found[0].Seq)
	if err != nil {
		return err
	}
	report := reportOn(c, events)
	report.Last = !found[0].Open() && len(found[0].Children) == 0
	var relayed []event.Data
	for _, a := range found[0].Requests() {
		from := event.Origin{Child: id, N: a.N}
		report.Asking = append(report.Asking, a.N)
		if c.Awaited && !slices.ContainsFunc(s.state.Relayed, func(r event.Approval) bool { return r.From == from }) {
			a.From, a.N = from, s.state.Approvals+len(relayed)+1
			relayed = append(relayed, a)
		}
	}
	for _, e := range events {
		if halt, ok := e.Data.(event.Halted); ok && c.Awaited { // a hook stops the whole turn, whoever made the call
			relayed = append(relayed, halt)
		}
	}
	if len(relayed) == 0 && !slices.ContainsFunc(events, concernsParent) {
		return nil
	}
	return s.proceed(append([]event.Data{report}, relayed...)...)
}

func reportOn(c state.Child, events []event.Event) event.Report {
	r := event.Report{Child: c.Child, UpTo: c.After}
	for _, e := range events {
		r.UpTo = e.Seq
		switch d := e.Data.(type) {
		case event.Usage:
			r.Spent.Add(d)
			r.Tally = r.Tally.Plus(event.TallyOf(d.Cost))
		case event.Report:
			r.Spent.Merge(d.Spent)
			r.Tally = r.Tally.Plus(d.Tallied())
		case event.TurnEnd:
			if d.Turn == c.Turn {
				d.Text = words.Ends(d.Text, maxAnswerBytes)
				r.End = &d
			}
		}
	}
	return r
}

// decide records an answer, and passes it down if the request is a child's.
func (s *session) decide(asked event.Approval, d event.Decision) error {
	if asked.From.Child == "" {
		return s.proceed(d)
	}
	// The child goes first: if it cannot store the answer, the request still waits here.
	err := s.engine.with(asked.From.Child, func(child *session) error {
		own, err := child.pending(asked.From.N)
		if err != nil {
			return err
		}
		return child.decide(own, event.Decision{N: own.N, Kind: d.Kind, Allow: d.Allow, Message: d.Message, By: d.By})
	})
	if err != nil {
		return err
	}
	return s.proceed(d)
}

// dismiss stops the children that a turn still awaited as it ended, which is rare: see [turn.wrapUp].
func (s *session) dismiss(children []state.Child) {
	for _, c := range children {
		_ = s.engine.with(c.Child, func(child *session) error {
			_, err := child.stop(dismissal)
			return err
		})
	}
}

// stopFamily stops a child's turn, and returns once that is stored. Its own children stop first.
func (e *Engine) stopFamily(ctx context.Context, id, by string) error {
	var ended <-chan struct{}
	err := e.with(id, func(s *session) (err error) {
		ended, err = s.stop(by)
		return err
	})
	return cmp.Or(err, await(ctx, ended))
}

// root returns the state that governs the turn's mode, grants and budget: its own, unless it is a child's.
func (t *turn) root() (root state.State, err error) {
	e, st := t.session.engine, t.state()
	if st.Parent == "" {
		return st, nil
	}
	err = e.with(st.Parent, func(parent *session) error {
		if c, _ := parent.state.Child(st.ID); !c.Awaited {
			return ending{status: event.Stopped, reason: "its parent's turn has ended"}
		}
		_ = parent.hear(st.ID) // so that the budget has all that it has spent; if this cannot be stored, neither can its next step
		root = parent.state
		return nil
	})
	if err == nil && st.Root != st.Parent {
		err = e.with(st.Root, func(s *session) error { root = s.state; return nil })
	}
	if err != nil {
		return root, err
	}
	return root, halted(root) // a hook may have stopped another of the family
}

// forChildren refuses what only a session's parent may do to it.
func forChildren(s state.Summary, a act) error {
	if s.Parent == "" || slices.Contains([]act{watching, stopping, answering, allowing, comparing}, a) {
		return nil
	}
	return fmt.Errorf("session %s works for session %s, so you cannot %s; use that one", s.ID, s.Root, a.verb)
}
