package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hearth/engine/event"
	"hearth/engine/goal"
	"hearth/engine/loop"
	"hearth/engine/permit"
	"hearth/engine/state"
	"hearth/engine/words"
	"hearth/workspace/wire"
)

const (
	checkTimeout  = 30 * time.Minute
	maxCheckBytes = 16 << 10
	// checkOutputBytes is how much of a failed check's output the model gets.
	checkOutputBytes = 8 << 10
	// DefaultTier is that of a goal that names none.
	DefaultTier = "write"
)

// A Goal makes a submission's text one.
type Goal struct {
	Tier string
	// Check, if set, is a command that must exit 0 before the goal can be complete.
	Check string
}

// terms reads a goal's limits, and refuses a check that could never be run.
func (g Goal) terms(s Setup, mode permit.Mode) (*goal.Terms, error) {
	terms, err := s.Config.Tier(cmp.Or(g.Tier, DefaultTier))
	if terms.Check = strings.ToValidUTF8(strings.TrimSpace(g.Check), "\uFFFD"); err != nil || terms.Check == "" {
		return &terms, err
	}
	if len(terms.Check) > maxCheckBytes {
		return nil, fmt.Errorf("the check is over the limit of %d KB; put it in a script", maxCheckBytes>>10)
	}
	return &terms, checkAllowed(s.Config.Rules, mode, terms.Check)
}

// checkAllowed holds a check to what refuses a command. It asks nothing, since a person wrote it.
func checkAllowed(rules permit.Rules, mode permit.Mode, command string) error {
	switch d := rules.Decide(mode, permit.Access{Kind: permit.Bash, Tool: "bash", Command: command}); {
	case d.Verdict != permit.Deny:
		return nil
	case d.Rule != "":
		return fmt.Errorf("the rule %s refuses the goal's check", d.Rule)
	}
	return errors.New("plan mode runs no command, and so no check; choose another --mode")
}

// work calls the loop until the turn has its answer: once or, for a goal, round after round.
func (t *turn) work(ctx context.Context) error {
	for {
		if st := t.state(); st.Goal != nil && !st.Pursuing() {
			return settled(st)
		}
		if answers, err := t.plan(ctx); answers || err != nil {
			return err
		}
		if blocked(t.state()) && len(t.state().Calls) == 0 {
			return errWaiting
		}
		if err := loop.Run(ctx, t, t.link, t.session.engine.opts.Timing.Retry); err != nil {
			return err
		}
		switch st := t.state(); {
		case blocked(st):
			return errWaiting
		case st.Pursuit.Claim == nil && !answered(st): // news has come in meanwhile
		case !st.Pursuing():
			if may, err := t.mayStop(ctx, st); may || err != nil {
				return err
			}
		default:
			if err := t.endRound(ctx, st); err != nil {
				return err
			}
		}
	}
}

// settled returns the end of a turn whose goal a round has stopped.
func settled(st state.State) error {
	switch st.Goal.Status {
	case goal.Complete:
		return nil
	case goal.Blocked:
		return paused("%s\nanswer it with `%s run -s %s TEXT`", st.Goal.Why, SSH, st.ID)
	default:
		return paused("%s", st.Goal.Why)
	}
}

func (t *turn) endRound(ctx context.Context, st state.State) error {
	claim := st.Pursuit.Claim
	switch {
	case claim == nil && st.Goal.Reminded:
		return paused("the model has twice ended round %d without deciding on the goal; its last words were: %s", st.Goal.Round, words.Line(st.Reply.Text))
	case claim == nil:
		return t.Record(event.Reminded{})
	}
	if err := t.hostLost(ctx); err != nil {
		return err
	}
	record, err := t.readRecord(ctx, st)
	if err != nil {
		return pauseFor(ctx, err)
	}
	round := event.Round{Round: goal.Round{N: st.Goal.Round, Claim: *claim, Progress: record.progress}, Tree: record.tree}
	if claim.Decision == goal.Done {
		if round.Refusal, err = t.verify(ctx, st, record); err != nil {
			return err
		}
	}
	return t.persist(func() error {
		if t.session.state.Pursuit.Claim != claim { // steering has set it aside meanwhile
			return nil
		}
		return t.session.append(round)
	})
}

// verify returns why a claim that the goal is complete is refused, or "".
func (t *turn) verify(ctx context.Context, st state.State, r record) (refusal string, err error) {
	evidence, err := t.evidence(ctx, st, r)
	if err != nil {
		return "", pauseFor(ctx, err)
	}
	if command := st.Goal.Check; command != "" {
		checked, err := t.check(ctx, command)
		if err != nil {
			return "", err
		}
		if checked.Failure != "" {
			return fmt.Sprintf("its check failed, with %s: %s\n%s", checked.Failure, command, checked.Output), nil
		}
		evidence.Check = &goal.Step{Call: command, Ending: "exit 0", Output: checked.Output}
	}
	if refusal, err = t.evaluate(ctx, evidence); refusal != "" {
		refusal = "the reviewer rejected the claim: " + refusal
	}
	return refusal, err
}

// check runs a goal's command as the agent's are run. Unlike those, it is run again after a crash or an outage.
func (t *turn) check(ctx context.Context, command string) (event.Checked, error) {
	c := event.Checked{Command: command}
	if err := cmp.Or(t.ownerActive(), t.refresh(ctx)); err != nil {
		return c, err
	}
	st := t.state()
	if err := checkAllowed(t.rules, st.Mode, command); err != nil {
		return c, paused("%v", err)
	}
	if err := t.checkpoint(ctx, st); err != nil {
		return c, err
	}
	o, err := t.workspace.Run(ctx, wire.RunArgs{Command: command, Timeout: checkTimeout})
	switch {
	case err != nil || o.Cancelled:
		return c, pauseFor(ctx, fmt.Errorf("the goal's check could not be run: %w", cmp.Or(t.hostLost(ctx), err)))
	case o.TimedOut:
		c.Failure = "the time limit of " + checkTimeout.String()
	case o.Status != 0:
		c.Failure = fmt.Sprint("exit status ", o.Status)
	}
	c.Output = words.Ends(strings.TrimSpace(o.Output), checkOutputBytes)
	return c, t.Record(c)
}
