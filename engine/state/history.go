package state

import (
	"cmp"
	"slices"

	"hearth/engine/event"
	"hearth/engine/permit"
)

// Thread returns what a rewind to this point brings back.
func (s State) Thread() *event.Thread {
	t := &event.Thread{
		Seq: s.Seq, Turn: s.Turn, Model: s.Model, Context: s.Context, Covered: s.Covered, Todos: s.Todos,
		Unsent: s.Unsent, Stopped: s.Stopped, News: s.News, Status: s.Status, Reason: s.Reason, Plan: s.Plan,
		Goal: s.Goal, Pursuit: s.Pursuit, Timeout: s.Budget.Timeout, MaxCost: s.Budget.MaxCost,
	}
	if s.Phase == Paused {
		t.Reply = s.Reply
	}
	return t
}

// NextModel returns the model that the next turn is to use. Empty means the default.
func (s State) NextModel() string {
	if s.Settled {
		return s.Model
	}
	return s.Wanted
}

func (s *State) history(e event.Event) {
	switch d := e.Data.(type) {
	case event.Checkpoint:
		// A span from format 1 has no ID to give changes to, so the next change opens another.
		s.Changing, s.Span = !d.End && !d.Rewind && (d.Span != "" || d.Problem != ""), d.Span
		if d.Rewind {
			s.tell(event.NoteHistory, event.FilesMovedOn) // in case the rewind gets no further
		}
	case event.TurnEnd:
		s.Changing = false // even if the checkpoint that closes the span has failed
	case event.Rewound:
		if d.Chat != nil {
			s.rewind(*d.Chat)
		}
		s.tell(event.NoteHistory, d.Note)
	case event.Forked:
		s.Context, s.News, s.Changing = d.Context, d.News, false
		s.Wanted, s.Settled, s.Effort = d.Model, s.Settled && d.Model == s.Model, d.Effort
	case event.Rewrite:
		if d.Reason == event.Reload {
			s.tell(event.NoteInstructions, "The context at the start has just been written afresh. It replaces all earlier notes on instructions, skills, memory, the mode and the date.")
		}
	case event.Message:
		s.News = nil
	}
}

func (s *State) tell(kind event.NoteKind, text string) {
	if news := (event.News{Kind: kind, Text: text}); text != "" && !slices.Contains(s.News, news) {
		s.News = append(slices.Clip(s.News), news)
	}
}

func (s State) hasNews(kind event.NoteKind) bool {
	return slices.ContainsFunc(s.News, func(n event.News) bool { return n.Kind == kind })
}

// untell takes back the news of one kind, and reports whether there was any.
func (s *State) untell(kind event.NoteKind) bool {
	before := len(s.News)
	s.News = slices.DeleteFunc(slices.Clone(s.News), func(n event.News) bool { return n.Kind == kind })
	return len(s.News) < before
}

// rewind leaves what is the session's and not the conversation's: its bill, its
// mode, its guests, its queue, its jobs, and the model that it is to use.
func (s *State) rewind(to event.Thread) {
	if to.Model != s.Model {
		s.Wanted, s.Settled = s.NextModel(), false
	}
	s.Turn, s.Model, s.Context, s.Covered, s.Todos = to.Turn, to.Model, to.Context, to.Covered, to.Todos
	s.Unsent, s.Stopped, s.News, s.Reply = to.Unsent, to.Stopped, to.News, to.Reply
	s.Goal, s.Pursuit, s.Budget = to.Goal, to.Pursuit, Budget{Timeout: to.Timeout, MaxCost: to.MaxCost}
	s.Phase, s.EndSeq, s.Status, s.Reason, s.Plan = Idle, 0, cmp.Or(to.Status, event.Done), to.Reason, 0
	switch {
	case s.Status != event.Done:
		s.Phase = Paused
	case s.Mode == permit.ModePlan:
		s.Plan = to.Plan
	}
}
