package state

import (
	"slices"

	"hearth/engine/cycle"
	"hearth/engine/event"
)

// watchForCycle feeds the turn's cycle detector. It must see an event before the rest of the fold,
// which forgets a call once it has its result, and a subagent once it has answered.
func (s *State) watchForCycle(e event.Event) {
	switch d := e.Data.(type) {
	case event.TurnEnd: // a new prompt or a resume starts afresh
		s.Cycle = cycle.Detector{}
	case event.ToolStart:
		s.toolStarted = e.Time
	case event.ToolResult:
		s.cycleAfterResult(e, d)
	case event.Report:
		if child, ok := s.Child(d.Child); ok && child.Awaited && child.Background && d.End != nil {
			s.Cycle = s.Cycle.Answer(child.Call.Subject, Outcome(*d.End))
		}
	case event.Round:
		s.Cycle = s.Cycle.EndRound()
	case event.Message:
		switch {
		case len(d.Steering) > 0:
			s.Cycle = cycle.Detector{}
		case slices.Contains(d.Notes, event.NoteCycle):
			s.Cycle = s.Cycle.Warned()
		}
	}
}

func (s *State) cycleAfterResult(e event.Event, r event.ToolResult) {
	i := slices.IndexFunc(s.Calls, func(c Call) bool { return c.ID == r.Call.ID })
	if i < 0 {
		return
	}
	switch c := s.Calls[i]; {
	case r.Said: // a person has spoken
		s.Cycle = cycle.Detector{}
	case c.Delegated != nil && c.Delegated.Background:
		s.Cycle = s.Cycle.Delegation(c.Call)
	case c.Started:
		s.Cycle = s.Cycle.Result(c.Call, r, e.Time.Sub(s.toolStarted))
	default:
		s.Cycle = s.Cycle.Result(c.Call, r, 0)
	}
	if len(s.Calls) == 1 {
		s.Cycle = s.Cycle.EndStep()
	}
}
