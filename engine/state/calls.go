package state

import (
	"cmp"
	"fmt"
	"slices"

	"hearth/engine/event"
	"hearth/engine/permit"
)

// asking follows what people are asked, and their answers.
func (s *State) asking(e event.Event) {
	switch d := e.Data.(type) {
	case event.Approval:
		if s.Approvals = d.N; s.Asking() == nil {
			s.PendingSeq = e.Seq
		}
		if d.From != (event.Origin{}) {
			s.Relayed = append(slices.Clip(s.Relayed), d)
			break
		}
		s.Phase, s.Pending, s.asked = Waiting, &d, e.Time
		s.call(d.Call.ID, func(c *Call) { c.Subject, c.Asked, c.Decision = d.Call.Subject, &d, nil })
	case event.Restored:
		if s.Pending != nil {
			s.Pending = new(*s.Pending)
			s.Pending.Restored = true
		}
		s.tell(event.NoteInterrupted, "The server was restored from a backup that was taken during this turn. You may have done more than "+
			"this conversation shows, and the files may be older or newer than it. Check before you repeat anything that must not be done twice.")
	case event.Retracted:
		s.settle(d.N)
	case event.TurnEnd:
		s.Plan, s.Approvals = d.Plan, max(s.Approvals, d.Plan)
	case event.TurnStart:
		s.Plan = 0
	case event.Decision:
		s.decided(e, d)
	}
	if s.Mode != permit.ModePlan {
		s.Plan, s.Working = 0, s.Mode
	}
}

func (s *State) settle(n int) {
	s.Relayed = slices.DeleteFunc(slices.Clone(s.Relayed), func(a event.Approval) bool { return a.N == n })
}

func (s *State) decided(e event.Event, d event.Decision) {
	if d.Scope == event.ThisSession {
		s.Allowed = append(slices.Clip(s.Allowed), d.Rule)
	}
	s.settle(d.N)
	if d.Kind == event.Plan && !d.Allow && d.Message == "" && s.untell(event.NotePlan) {
		s.Unsent = nil // only the planner had them, and nothing is to come of them
	}
	if s.Plan = 0; s.Pending == nil || s.Pending.N != d.N {
		return
	}
	s.call(s.Pending.Call.ID, func(c *Call) { c.Decision = &d })
	s.Phase, s.Pending = Running, nil
	s.Budget.Since = s.Budget.Since.Add(e.Time.Sub(s.asked))
}

func (s *State) tools(e event.Event) {
	switch d := e.Data.(type) {
	case event.Screened:
		s.call(d.Call, func(c *Call) { c.Screened = &d })
	case event.Objected:
		s.Objections++
		s.tell(event.NoteHook, "Your turn is not over, because "+d.Reason)
	case event.Executed:
		s.executed(d)
	case event.ToolStart:
		s.call(d.Call.ID, func(c *Call) { c.Subject, c.Started = d.Call.Subject, true })
		s.Latest = title(d.Call.Tool + " " + d.Call.Subject)
	case event.TurnStart:
		s.Latest = ""
	case event.TurnEnd:
		s.Latest = title(d.Text)
	case event.ToolResult:
		s.result(d)
	case event.Message:
		if s.Jobs = without(s.Jobs, d.Told.JobsEnded); len(d.Steering) > 0 {
			s.failures = nil
		}
	case event.Request:
		s.Repeats = 0
	}
}

// maxUntold is how many of a person's own commands the model hears of at once.
const maxUntold = 10

func (s *State) executed(c event.Executed) {
	s.tell(event.NoteCommand, fmt.Sprintf("The user has run a command (%s):\n$ %s\n%s", cmp.Or(c.Failure, "exit 0"), c.Command, c.Output))
	var untold []int
	for i, n := range s.News {
		if n.Kind == event.NoteCommand {
			untold = append(untold, i)
		}
	}
	if len(untold) > maxUntold {
		s.News = slices.Delete(slices.Clone(s.News), untold[0], untold[0]+1)
	}
}

func (s *State) result(r event.ToolResult) {
	s.call(r.Call.ID, func(c *Call) {
		var times int
		s.failures, times = s.failures.after(*c, r)
		s.Repeats = max(s.Repeats, times)
	})
	s.Calls = slices.DeleteFunc(slices.Clone(s.Calls), func(c Call) bool { return c.ID == r.Call.ID })
	if r.Outcome != event.Interrupted {
		s.Crashes = 0
	}
	if r.Todos != nil {
		s.Todos = *r.Todos
	}
	if len(r.Started)+len(r.Ended) > 0 {
		s.Jobs = without(slices.Concat(s.Jobs, r.Started), r.Ended)
	}
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(id string) bool { return slices.Contains(some, id) })
}

func (s *State) call(id string, change func(*Call)) {
	if i := slices.IndexFunc(s.Calls, func(c Call) bool { return c.ID == id }); i >= 0 {
		s.Calls = slices.Clone(s.Calls)
		change(&s.Calls[i])
	}
}
