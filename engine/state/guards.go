package state

import (
	"slices"

	"hearth/engine/event"
)

// Guarding is what binds a turn, beside the rules of its configuration.
type Guarding struct {
	// Guards are those of the project's and the home's files, as a turn last read them.
	Guards []event.Guard
	// GuardsBind says that the open turn has worked under those Guards, and so may not go on without one.
	// A person who starts or resumes a turn accepts the files as they then are.
	GuardsBind bool
	// Halt is why a hook wants the turn to stop, if one does.
	Halt string
	// Denied are the deny rules of the skills that the turn has loaded.
	Denied []string
}

// guarding comes before the other folds, since it reads the prompts that they take off the queue.
func (s *State) guarding(e event.Event) {
	switch d := e.Data.(type) {
	case event.Guarded:
		s.Guards = d.Guards
	case event.Request:
		s.GuardsBind = true
	case event.Halted:
		s.Halt = d.Reason
	case event.Resumed:
		if d.Cause == event.Asked {
			s.GuardsBind, s.Halt = false, ""
		}
	case event.TurnStart:
		s.GuardsBind, s.Halt, s.Denied = false, "", nil
		s.denyAsQueued(d.Prompt)
	case event.Message:
		for _, p := range d.Steering {
			s.denyAsQueued(p.Prompt)
		}
	case event.ToolResult:
		s.deny(d.Denies)
	}
}

func (s *State) denyAsQueued(prompt int64) {
	if i := slices.IndexFunc(s.Queue, func(p Prompt) bool { return p.Seq == prompt }); i >= 0 {
		s.deny(s.Queue[i].Denies)
	}
}

func (s *State) deny(rules []string) {
	if len(rules) > 0 {
		s.Denied = slices.Concat(without(s.Denied, rules), rules)
	}
}
