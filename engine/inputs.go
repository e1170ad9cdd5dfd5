package engine

import (
	"errors"
	"fmt"
	"slices"

	"hearth/engine/event"
	"hearth/engine/permit"
	"hearth/engine/provider"
	"hearth/engine/state"
)

const (
	maxQueued = 100
	// maxCrashes is how many unclean starts a turn may live through without
	// progress. More, and it may well be what brings the daemon down.
	maxCrashes = 5
)

// submit queues a prompt, after first, and returns its number. With no turn
// open, the queue starts moving.
func (s *session) submit(p event.Prompt, first ...event.Data) (int64, error) {
	if len(s.state.Queue) >= maxQueued {
		return 0, fmt.Errorf("session %s has %d prompts queued, which is the limit; wait for some to finish", s.id, maxQueued)
	}
	events := slices.Clip(first)
	if p.Mode != "" && p.Mode != s.state.Mode && (p.Steer && s.state.Open() || s.state.Phase == state.Paused) {
		// The mode is meant for what happens next, which may not be this prompt.
		events = append(events, event.ModeSet{Mode: p.Mode, By: p.By})
	}
	events = append(events, p)
	seq := s.state.Seq + int64(len(events))
	if !s.state.Open() {
		queue := append(slices.Clip(s.state.Queue), state.Prompt{Seq: seq, Prompt: p})
		if s.state.Blocked() { // this is the answer, and what was queued before it is for afterwards
			queue = queue[len(queue)-1:]
		}
		events = append(events, s.nextTurn(queue))
	}
	return seq, s.proceed(events...)
}

func (s *session) nextTurn(queue []state.Prompt) event.TurnStart {
	return event.TurnStart{Turn: s.state.Turn + 1, Prompt: queue[0].Seq, Text: queue[0].Text, By: queue[0].By}
}

// proceed appends events, and starts a run if they leave a turn to run, or a chore.
func (s *session) proceed(events ...event.Data) error {
	if err := s.append(events...); err != nil {
		return err
	}
	if s.turn == nil && (s.state.Phase == state.Running && !blocked(s.state) || s.state.Upkeep != nil && !s.state.Open()) {
		s.startTurn(nil)
	}
	return nil
}

// withdraw takes back the last prompt in the queue that is a user's to take.
func (s *session) withdraw(by string) (string, error) {
	for _, p := range slices.Backward(s.state.Queue) {
		if p.By == by || s.state.User == by {
			return p.Text, s.append(event.Withdrawn{Prompt: p.Seq, By: by})
		}
	}
	return "", errors.New("no prompt of yours is queued")
}

// pending returns the approval numbered n. Zero means the only one.
func (s *session) pending(n int) (event.Approval, error) {
	all := s.state.Requests()
	switch i := slices.IndexFunc(all, func(a event.Approval) bool { return n == 0 || n == a.N }); {
	case n == 0 && len(all) > 1:
		return event.Approval{}, fmt.Errorf("session %s has %d requests waiting, so name one as ID.N; `%s approve` lists them", s.id, len(all), SSH)
	case i >= 0:
		return all[i], nil
	case len(all) > 0:
		return event.Approval{}, fmt.Errorf("%s.%d is not pending; the request now waiting is %s.%d", s.id, n, s.id, all[0].N)
	case n > 0 && n <= s.state.Approvals:
		return event.Approval{}, fmt.Errorf("%s.%d is no longer pending: it was answered, or its turn ended", s.id, n)
	}
	return event.Approval{}, fmt.Errorf("session %s is not waiting for an approval or an answer", s.id)
}

// stop ends the open turn. If that takes a moment, it returns what to wait on.
func (s *session) stop(by string) (ended <-chan struct{}, err error) {
	why := ending{status: event.Stopped, reason: "stopped by " + by, by: by}
	switch {
	case !s.state.Open() && s.turn == nil:
		return nil, nil
	case s.turn == nil && len(s.state.Awaited()) > 0:
		s.startTurn(why) // which waits for them, and then takes the checkpoint
	case s.turn == nil:
		return nil, s.end(why)
	}
	s.turn.cancel(why)
	return s.turn.done, s.stalled
}

// resume takes up a turn that did not finish.
func (s *session) resume(by string, o event.Options) error {
	switch {
	case s.stalled != nil:
		// Viewers must not go on seeing a pause while the turn tries again.
		if err := s.append(event.Notice{Text: "the session can be saved again"}); err != nil {
			return err
		}
		if s.turn != nil { // otherwise it is a child's, which tries again by itself
			s.turn.nudge()
		}
		return nil
	case s.state.Phase == state.Paused:
		return s.proceed(event.Resumed{Cause: event.Asked, By: by, Options: o})
	case s.state.Phase == state.Idle:
		return fmt.Errorf("session %s has finished its turn, so there is nothing to resume; give it a new prompt", s.id)
	case s.state.State() == state.Waiting:
		return fmt.Errorf("session %s is waiting for an approval; see it with `%s approve`", s.id, SSH)
	case o != event.Options{}:
		return fmt.Errorf("session %s is not paused; stop it first to resume it with other options", s.id)
	}
	return s.proceed()
}

// recover takes up a turn that was running when the daemon last stopped.
func (s *session) recover() error {
	resumed := event.Resumed{Cause: event.Crash}
	switch {
	case s.state.Suspended || blocked(s.state): // which had no run to lose
		resumed.Cause = event.Restart
	case s.state.Crashes+1 >= maxCrashes && s.state.Held.IsZero():
		s.startTurn(paused("the server died %d times while this turn got no further, so the turn may be the cause", maxCrashes))
		return nil
	}
	s.log.Info("resuming a turn", "cause", resumed.Cause)
	if s.proceed(resumed) != nil {
		s.startTurn(nil, resumed) // the turn keeps trying to store it, and shows why it cannot
	}
	return s.hearAll()
}

// end closes the open turn. A turn that is done hands over to the queue.
func (s *session) end(why ending) error {
	var events []event.Data
	var text string
	s.feed.withDraft(func(d *drafting) { text = d.text.String() })
	if text != "" && why.status == event.Stopped {
		// People have read this, and will speak as if the model had said it.
		partial := provider.Reply{Text: text, Finish: provider.Interrupted}
		events = append(events, event.Reply{Reply: partial})
	}
	for _, call := range s.state.Calls {
		events = append(events, abandoned(call))
	}
	if s.state.Upkeep != nil && why.status == event.Stopped {
		events = append(events, event.UpkeepEnd{Problem: why.reason})
	}
	end := event.TurnEnd{Turn: s.state.Turn, Status: why.status, Reason: why.reason, By: why.by, Spent: s.state.TurnSpent}
	if why.status == event.Done {
		end.Text, end.Apart = s.state.Answer()
		if s.state.Mode == permit.ModePlan && len(s.state.Queue) == 0 && s.state.Parent == "" && s.state.Goal == nil && s.state.Command == nil {
			end.Plan = s.state.Approvals + 1
		}
	}
	events = append(events, end)
	if why.status == event.Done && len(s.state.Queue) > 0 {
		events = append(events, s.nextTurn(s.state.Queue))
	}
	children := s.state.Awaited()
	if err := s.append(events...); err != nil {
		return err
	}
	s.dismiss(children)
	s.log.Info("turn ended", "turn", end.Turn, "status", end.Status, "reason", end.Reason, "requests", end.Spent.Requests)
	return nil
}
