// Package state folds a session's events into what it must do next. The fold is
// pure, and the same whether events are new or replayed, so a session that is
// loaded after a crash is simply in the state where it stopped.
package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hearth/engine/cycle"
	"hearth/engine/event"
	"hearth/engine/permit"
	"hearth/engine/provider"
)

// State is a session's progress. It is small: the conversation itself is in
// package prompt. A State is never changed, so it can be shared freely.
type State struct {
	Summary

	Queue []Prompt
	// Unsent are the prompts of turns that have started, which the model has yet to get.
	Unsent []string

	// Invoked is the skill that a person named in this turn, if any.
	Invoked string
	// Command is the extension's that the turn runs, unless that has given the model a prompt.
	Command *Command
	// Published counts what extensions have shown and asked since the turn started.
	Published int

	// Wanted is the model that was asked for; empty means the default. Once
	// that has replied the choice is Settled, and configuration no longer moves it.
	Wanted  string
	Settled bool
	Cache   Cache

	// Sent is the request that has no reply yet.
	Sent *event.Request
	// SentSeq is the event of the last request, whatever became of it.
	SentSeq int64
	// Covered is how many messages the last request with a reply had, which the provider has likely cached.
	Covered int
	// Calls are those of the last reply that have no result yet.
	Calls []Call
	// Reply is the conversation's last message, if that is a reply without calls.
	Reply *provider.Reply
	// Stopped and Resumed say what a person did that the model has yet to hear.
	Stopped, Resumed bool
	// Corrections counts the replies in a row that had to be corrected.
	Corrections int
	// Objections counts the times that a hook or an extension has kept the turn from ending.
	Objections int
	Approvals  int
	// Allowed are the rules that people have granted for this session.
	Allowed []string
	Guarding
	// Working is the last mode that was not plan, if there was one.
	Working permit.Mode

	// Repeats is the most times that a call of the last reply has failed in just that form.
	Repeats  int
	failures failures
	// Cycle notices calls that are repeated to no effect, whether or not they fail.
	Cycle       cycle.Detector
	toolStarted time.Time // when the last call began to run
	// Jobs are those whose end the model has yet to hear of.
	Jobs []string
	// News is what the model has yet to hear: of a rewind, a goal, a plan or a subagent.
	News []event.News

	Parentage event.Parentage
	Pursuit   event.Pursuit
	// Delegations counts the children that the turn, or its round, has given work to.
	Delegations int
	// Advice is how the planner's turn ended, if this one has asked it.
	Advice *event.TurnEnd
	// Unaccepted means that the model has a plan coming, to which nobody has said yes.
	Unaccepted bool

	// Changing means that a span of checkpoints is open. Span is its ID, unless its checkpoint has failed.
	Changing bool
	Span     string

	TurnSpent event.Totals
	Budget    Budget
	Suspended bool
	// Crashes counts the unclean starts since the turn last got anywhere.
	Crashes int

	asked time.Time // when Pending was raised
}

// A Prompt is a queued prompt.
type Prompt struct {
	Seq int64
	event.Prompt
}

// A Call is a tool call that has no result yet.
type Call struct {
	provider.Call
	Subject  string // once it has started or asked
	Started  bool
	Asked    *event.Approval // the latest, which Decision answers
	Decision *event.Decision
	Screened *event.Screened
	// Delegated is set once a subagent has its task, and End once that has ended.
	Delegated *event.Delegated
	End       *event.TurnEnd
}

// Context returns what hooks and extensions have added for the model, before the call ran.
func (c Call) Context() string { return cmp.Or(c.Screened, &event.Screened{}).Context }

// Pending reports whether the call's result is a subagent's answer that has yet to come.
func (c Call) Pending() bool { return c.Delegated != nil && !c.Delegated.Background && c.End == nil }

// Ref identifies the call in an event.
func (c Call) Ref() event.Call { return event.Call{ID: c.ID, Tool: c.Name, Subject: c.Subject} }

// A Budget is a turn's limits, and what it has used of them since it started or was resumed.
type Budget struct {
	Timeout time.Duration
	MaxCost float64   // zero leaves it to the configuration; see also [event.NoMaxCost]
	Since   time.Time // moved on by the time spent waiting for people, for a slot, or for the daemon
	Spent   event.Totals
	Tally   event.Tally
}

// Left returns how much time the turn has, if it has a Timeout. None passes while people are asked.
func (s State) Left(now time.Time) time.Duration {
	if s.State() == Waiting {
		now = s.Updated
	}
	return s.Budget.Since.Add(s.Budget.Timeout).Sub(now)
}

// RaisedBy reports whether o would loosen a limit that b has.
func (b Budget) RaisedBy(o event.Options) bool {
	moreTime := b.Timeout > 0 && (o.Timeout > b.Timeout || o.Timeout < 0)
	moreMoney := b.MaxCost > 0 && (o.MaxCost > b.MaxCost || o.MaxCost < 0)
	return moreTime || moreMoney
}

// New returns the state of a session that has no events yet.
func New(id string) State { return State{Summary: Summary{ID: id, Phase: Idle}} }

// Steering returns the queued prompts that a running turn should take up.
func (s State) Steering() []event.Steering {
	var steering []event.Steering
	for _, p := range s.Queue {
		if p.Steer {
			steering = append(steering, event.Steering{Prompt: p.Seq, Text: p.Text, By: p.By, Body: p.Body, Skill: p.Skill, Context: p.Context})
		}
	}
	return steering
}

// Answer returns that of a turn that is done, and whether it is other than the last reply.
func (s State) Answer() (text string, apart bool) {
	switch {
	case s.Command != nil:
		return s.Command.Answer, true
	case s.Goal != nil:
		return s.Goal.Why, true
	case s.Advice != nil && len(s.Unsent) > 0: // the model itself was never asked
		return s.Advice.Text, true
	}
	return s.Reply.Text, false
}

// After returns the state that follows e.
func (s State) After(e event.Event) State {
	s.guarding(e)
	s.watchForCycle(e)
	s.access(e)
	s.input(e)
	s.turn(e)
	s.conversation(e)
	s.caching(e)
	s.asking(e)
	s.tools(e)
	s.history(e)
	s.family(e)
	s.pursue(e)
	s.extensions(e)
	s.Seq, s.Updated = e.Seq, e.Time
	return s
}

func (s *State) access(e event.Event) {
	switch d := e.Data.(type) {
	case event.Shared:
		guests := map[string]event.Access{}
		maps.Copy(guests, s.Guests)
		if guests[d.Guest] = d.Access; d.Access == event.NoAccess {
			delete(guests, d.Guest)
		}
		s.Guests = guests
	case event.Archived:
		s.User, s.Guests = d.User, nil
	}
}

func (s *State) input(e event.Event) {
	switch d := e.Data.(type) {
	case event.Created:
		s.User, s.Workspace, s.Mode, s.Created = d.User, d.Workspace, d.Mode, e.Time
		s.Branch = d.Branch
	case event.Prompt:
		s.Title = cmp.Or(s.Title, title(d.Text))
		s.Queue = append(slices.Clip(s.Queue), Prompt{e.Seq, d})
		s.Queued = append(slices.Clip(s.Queued), Queued{e.Seq, title(d.Text), d.Steer, d.By})
	case event.Withdrawn:
		s.dequeue(d.Prompt)
	case event.ModeSet:
		s.Mode = d.Mode
	}
}

func (s *State) dequeue(seq int64) (p Prompt) {
	if i := slices.IndexFunc(s.Queue, func(p Prompt) bool { return p.Seq == seq }); i >= 0 {
		p = s.Queue[i]
		s.Queue, s.Queued = slices.Concat(s.Queue[:i], s.Queue[i+1:]), slices.Concat(s.Queued[:i], s.Queued[i+1:])
	}
	return p
}

func (s *State) turn(e event.Event) {
	if _, resumed := e.Data.(event.Resumed); resumed || !s.Held.IsZero() || s.Phase == Running && len(s.Relayed) > 0 {
		s.Budget.Since = s.Budget.Since.Add(e.Time.Sub(s.Updated))
	}
	switch d := e.Data.(type) {
	case event.TurnStart:
		s.Turn, s.TurnSpent = d.Turn, event.Totals{}
		s.Title = cmp.Or(s.Title, title(d.Text)) // a fork has turns, but not their prompts
		p := s.dequeue(d.Prompt)
		if s.Command = nil; p.Extension != "" {
			s.Command = &Command{Extension: p.Extension, Text: d.Text}
		} else {
			s.send(cmp.Or(p.Body, d.Text))
		}
		if !s.takeUp(p, e.Seq) {
			s.Budget = Budget{}
		}
		s.Resumed, s.Invoked = false, p.Skill
		s.tell(event.NoteHook, p.Context)
		s.open(p.Options, e.Time)
	case event.Resumed:
		s.Suspended = false
		switch d.Cause {
		case event.Asked:
			s.Resumed = true
			s.open(d.Options, e.Time)
		case event.Crash:
			if s.Held.IsZero() { // a turn that only waited cannot be the cause
				s.Crashes++
			}
		case event.Restart:
		}
	case event.Held:
		s.Held = d.Since
	case event.Released:
		s.Held = time.Time{}
	case event.Suspended:
		s.Suspended = true
	case event.TurnEnd:
		s.Phase, s.EndSeq, s.Status, s.Reason = Paused, e.Seq, d.Status, d.Reason
		if d.Status == event.Done {
			s.Phase = Idle
		}
		s.Sent, s.Pending, s.Suspended, s.Held = nil, nil, false, time.Time{}
		s.Stopped = s.Stopped || d.Status == event.Stopped
	}
}

// send adds to what the model is to get. Typing a prompt again is a retry.
func (s *State) send(text string) { s.Unsent = append(without(s.Unsent, []string{text}), text) }

func (s *State) open(o event.Options, now time.Time) {
	s.Phase, s.EndSeq, s.Status, s.Reason = Running, 0, "", ""
	s.Corrections, s.Objections, s.Crashes, s.Repeats, s.failures = 0, 0, 0, 0, nil
	s.Mode, s.Effort = cmp.Or(o.Mode, s.Mode), cmp.Or(o.Effort, s.Effort)
	if o.Model != "" {
		s.Wanted, s.Settled = o.Model, false
	}
	s.Budget = Budget{Timeout: cmp.Or(o.Timeout, s.Budget.Timeout), MaxCost: cmp.Or(o.MaxCost, s.Budget.MaxCost), Since: now}
}

func (s *State) conversation(e event.Event) {
	switch d := e.Data.(type) {
	case event.Prefix:
		s.Model = d.Model.Ref()
	case event.Rewrite:
		s.Model, s.Sent, s.Covered, s.Context = d.Model.Ref(), nil, 0, d.After
	case event.Message:
		for _, p := range d.Steering {
			s.dequeue(p.Prompt)
			s.Invoked = cmp.Or(p.Skill, s.Invoked)
		}
		if slices.Contains(d.Notes, event.NoteCorrection) {
			s.Corrections++
		}
		s.Unsent, s.Reply, s.Stopped, s.Resumed = nil, nil, false, false
	case event.Request:
		s.Sent, s.SentSeq, s.Window, s.Resumed = &d, e.Seq, d.Window, false
	case event.Usage:
		s.Spent.Add(d)
		s.TurnSpent.Add(d)
		s.Budget.Spent.Add(d)
		s.Budget.Tally = s.Budget.Tally.Plus(event.TallyOf(d.Cost))
		if d.Tokens != nil && d.Purpose == "" {
			s.Context = d.Tokens.Prompt + d.Tokens.Output
		}
	case event.Reply:
		if s.Sent != nil {
			s.Covered = s.Sent.Messages
		}
		s.Sent, s.Settled, s.Reply, s.Calls = nil, true, &d.Reply, nil
		for _, c := range d.Calls {
			s.Calls = append(s.Calls, Call{Call: c})
			s.Reply, s.Corrections = nil, 0
		}
	}
}
