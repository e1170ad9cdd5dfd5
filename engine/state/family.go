package state

import (
	"fmt"
	"slices"

	"hearth/engine/event"
	"hearth/engine/permit"
)

// A Child is a session that works for this one, until its last report. A planner stays, to be asked again.
type Child struct {
	event.Delegated
	// Awaited means that the turn has yet to get its answer. None outlives the turn.
	Awaited bool `json:"awaited,omitempty"`
	// Since is the parent's event that last gave it work.
	Since int64 `json:"since"`
}

// Child finds one of the session's.
func (s Summary) Child(id string) (Child, bool) {
	return s.childThat(func(c Child) bool { return c.Child == id })
}

// Planner finds the session's, if it has had one.
func (s Summary) Planner() (Child, bool) {
	return s.childThat(func(c Child) bool { return c.Role == event.Planner })
}

func (s Summary) childThat(is func(Child) bool) (Child, bool) {
	if i := slices.IndexFunc(s.Children, is); i >= 0 {
		return s.Children[i], true
	}
	return Child{}, false
}

// Awaited returns the children whose answers the turn has yet to get.
func (s Summary) Awaited() []Child {
	return slices.DeleteFunc(slices.Clone(s.Children), func(c Child) bool { return !c.Awaited })
}

func (s *State) family(e event.Event) {
	switch d := e.Data.(type) {
	case event.Created:
		if s.Parentage = d.Parentage; d.Parentage.Parent != "" {
			s.Parent, s.Root = d.Parentage.Parent, d.Parentage.Root
		}
	case event.Delegated:
		s.forget(func(c Child) bool { return d.Role == event.Planner && c.Role == event.Planner })
		s.Children, s.Delegations = append(s.Children, Child{d, true, e.Seq}), s.Delegations+1
		s.call(d.Call.ID, func(c *Call) { c.Subject, c.Delegated = d.Call.Subject, &d })
	case event.Report:
		s.report(d)
	case event.TurnStart:
		if s.Advice, s.Delegations = nil, 0; s.Unaccepted && s.Mode != permit.ModePlan {
			s.tell(event.NotePlan, "The user has not accepted that plan, and all but the last of the prompts below were for planning only. Do just what the last one asks.")
		}
		s.Unaccepted = false
	case event.Decision:
		s.Unaccepted = s.Unaccepted && d.Kind != event.Plan
	case event.Round:
		s.Delegations = 0
	case event.TurnEnd:
		s.Children, s.Relayed, s.Advice, s.Delegations = slices.Clone(s.Children), nil, nil, 0
		for i, c := range s.Children {
			if s.Children[i].Awaited = false; c.Awaited && c.Background {
				s.answered(c, event.TurnEnd{Status: event.Stopped, Reason: "your turn ended first"})
			}
		}
	case event.Message:
		s.Unaccepted = false
	case event.Forked:
		s.Unaccepted = s.hasNews(event.NotePlan)
	case event.Rewound:
		if d.Chat != nil { // its conversation does not go back
			s.Unaccepted = s.Goal == nil && s.hasNews(event.NotePlan)
			s.forget(func(c Child) bool { return c.Role == event.Planner })
		}
	}
}

func (s *State) forget(which func(Child) bool) {
	s.Children = slices.DeleteFunc(slices.Clone(s.Children), which)
}

func (s *State) report(r event.Report) {
	s.Spent.Merge(r.Spent)
	s.TurnSpent.Merge(r.Spent)
	s.Budget.Spent.Merge(r.Spent)
	s.Budget.Tally = s.Budget.Tally.Plus(r.Tallied())
	s.Relayed = slices.DeleteFunc(slices.Clone(s.Relayed), r.Settles)
	i := slices.IndexFunc(s.Children, func(c Child) bool { return c.Child == r.Child })
	if i < 0 {
		return
	}
	s.Children, s.Crashes = slices.Clone(s.Children), 0
	c := &s.Children[i]
	if c.After = r.UpTo; r.End != nil && c.Awaited {
		c.Awaited = false
		s.answered(*c, *r.End)
	}
	if r.Last && c.Role != event.Planner {
		s.Children = slices.Delete(s.Children, i, i+1)
	}
}

func (s *State) answered(c Child, end event.TurnEnd) {
	switch {
	case c.Role == event.Planner:
		if s.Advice = &end; end.Status == event.Done {
			s.untell(event.NotePlan)
			s.Unaccepted = s.Goal == nil
			s.tell(event.NotePlan, "A planner, which cannot change anything, has studied the task and wrote the plan below. "+
				"Follow it if the user wants the work done, and depart from it where it proves wrong.\n\n"+end.Text)
		}
	case c.Background:
		s.tell(event.NoteTask, fmt.Sprintf("The subagent %s (%s) has ended.\n%s", c.Child, c.Call.Subject, Outcome(end)))
		s.reconsider()
	default:
		s.call(c.Call.ID, func(call *Call) { call.End = &end })
	}
}

// Outcome words the end of a subagent's turn for the model that gave it its task.
func Outcome(end event.TurnEnd) string {
	if end.Status == event.Done {
		return end.Text
	}
	return fmt.Sprintf("It has no answer, and may have done part of the work. It was %s: %s", end.Status, end.Reason)
}
