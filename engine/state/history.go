package state

import (
	"cmp"
	"slices"

	"hearth/engine/event"
)

// Thread returns what a rewind to this point brings back.
func (s State) Thread() *event.Thread {
	return &event.Thread{
		Seq: s.Seq, Turn: s.Turn, Model: s.Model, Context: s.Context, Covered: s.Covered, Todos: s.Todos, Unsent: s.Unsent, Stopped: s.Stopped,
	}
}

func (s *State) history(e event.Event) {
	switch d := e.Data.(type) {
	case event.Checkpoint:
		s.Changing = !d.End
	case event.TurnEnd:
		s.Changing = false // even if the checkpoint that closes the span has failed
	case event.Rewound:
		if d.Chat != nil {
			s.rewind(*d.Chat)
		}
		s.tell(d.Note)
	case event.Forked:
		s.Context = d.Context
		s.tell(d.Note)
	case event.Message:
		s.News = nil
	}
}

func (s *State) tell(note string) {
	if note != "" && !slices.Contains(s.News, note) {
		s.News = append(slices.Clip(s.News), note)
	}
}

// rewind leaves what is the session's and not the conversation's: its bill, its
// mode, its guests, its queue, its jobs, and the model that it is to use.
func (s *State) rewind(to event.Thread) {
	if to.Model != s.Model {
		if s.Settled {
			s.Wanted = cmp.Or(s.Model, s.Wanted)
		}
		s.Settled = false
	}
	s.Turn, s.Model, s.Context, s.Covered = to.Turn, to.Model, to.Context, to.Covered
	s.Todos, s.Unsent, s.Stopped = to.Todos, to.Unsent, to.Stopped
	s.Phase, s.EndSeq, s.Status, s.Reason = Idle, 0, event.Done, ""
	s.Reply, s.Plan, s.News = nil, 0, nil
}
