package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hearth/engine/event"
	"hearth/engine/loop"
	"hearth/engine/prompt"
	"hearth/engine/provider"
	"hearth/engine/state"
	"hearth/workspace"
	"hearth/workspace/wire"
)

const (
	// maxCorrections is how often in a row a reply that is no answer is corrected.
	maxCorrections = 2
	// maxRepeats gives a model that repeats a failing call two notes before its turn pauses.
	maxRepeats = prompt.RepeatsNoted + 2
)

// Request implements [loop.Session].
func (t *turn) Request(ctx context.Context) (request provider.Request, err error) {
	st := t.state()
	if err := t.judge(st); err != nil {
		return request, err
	}
	if err := t.Afford(ctx); err != nil {
		return request, err
	}
	if err := t.workspace.Room(ctx); err != nil && !errors.Is(err, workspace.ErrLost) {
		return request, pauseFor(ctx, err)
	}
	now, err := t.observe(ctx)
	if err != nil {
		return request, pauseFor(ctx, err)
	}
	if err := t.adopt(ctx, st, now); err != nil {
		return request, err
	}
	if st = t.state(); st.Sent == nil {
		if st.Upkeep != nil && st.Upkeep.Reason == event.Reload {
			if err := t.reload(ctx, now); err != nil {
				return request, err
			}
		}
		ended := t.endedJobs(ctx, st.Jobs)
		if err := t.persist(func() error { return t.session.tell(now, ended) }); err != nil {
			return request, err
		}
		if err := t.maintain(ctx); err != nil {
			return request, err
		}
	}
	err = t.persist(func() (err error) {
		request, err = t.session.request(t.limits(t.session.state))
		return err
	})
	return request, err
}

// judge says whether the last reply ends the turn.
func (t *turn) judge(st state.State) error {
	switch reply := st.Reply; {
	case st.Halt != "":
		return halted(st)
	case st.Repeats >= maxRepeats && len(st.Steering()) == 0:
		return paused("the model made the same failing call %d times, which is the limit; tell it what to do instead, or resume", st.Repeats)
	case st.Pursuit.Claim != nil:
		return loop.ErrAnswered
	case !lastWord(st):
		return nil
	case reply.Finish == provider.Filtered:
		return failed("the provider's content filter stopped the reply")
	case answered(st) && reply.Finish == provider.Truncated:
		notice := fmt.Sprintf("the answer of turn %d was cut off at the model's limit on output; ask it to go on, or raise max_output_tokens", st.Turn)
		return cmp.Or(t.notice(notice), loop.ErrAnswered)
	case answered(st):
		return loop.ErrAnswered
	case st.Corrections >= maxCorrections:
		return failed("the model gave neither an answer nor a usable tool call, even after %d corrections", maxCorrections)
	}
	return nil
}

// lastWord reports whether the model spoke last, and nobody has more to tell it.
func lastWord(st state.State) bool {
	return st.Reply != nil && !st.Resumed && len(st.Unsent) == 0 && len(st.News) == 0 && len(st.Steering()) == 0
}

func answered(st state.State) bool { return lastWord(st) && prompt.Correction(*st.Reply) == "" }

// Afford implements [loop.Session].
func (t *turn) Afford(ctx context.Context) error {
	if err := t.ownerActive(); err != nil {
		return err
	}
	if t.chore {
		return t.client.afford(ctx, t.link, state.Budget{})
	}
	root, err := t.root()
	if err != nil {
		return err
	}
	if root.Pursuing() && (root.Pursuit.Claim == nil || root.ID != t.id) { // a claim is judged whatever is left
		if why := root.Goal.Exhausted(root.Budget.Spent.Fresh); why != "" {
			return paused("%s", why)
		}
	}
	return t.client.afford(ctx, t.link, root.Budget)
}

// afford holds a request to the caps, and to its turn's --max-cost.
func (c Client) afford(ctx context.Context, l *link, b state.Budget) error {
	if err := c.withinCaps(ctx, l.model, l.payer()); err != nil {
		return pauseFor(ctx, err)
	}
	switch {
	case b.MaxCost == 0:
	case l.model.Price() == nil || b.Spent.Unpriced > 0:
		return paused("the cost of %s is unknown, so the limit of %g cannot be kept; give the model a price, or send a prompt without --max-cost", l.model.Ref(), b.MaxCost)
	case b.Spent.Cost.Amount >= b.MaxCost:
		return paused("the turn has spent %.4g %s, and its limit is %g", b.Spent.Cost.Amount, b.Spent.Cost.Currency, b.MaxCost)
	}
	return nil
}

// observe returns the facts that the model should know now, but for the mode.
func (t *turn) observe(ctx context.Context) (event.Told, error) {
	args := wire.InstructionArgs{Digest: t.instructions.Digest, Dirs: inspect(t, func(s *session) []string { return s.conversation.Dirs() })}
	found, err := reread(ctx, t.workspace, wire.Orient, wire.OrientArgs{Instructions: args, Library: wire.LibraryArgs{Digest: t.shelf.digest}})
	if err != nil {
		return event.Told{}, fmt.Errorf("read the instruction files, skills and memory: %w", err)
	}
	var skipped []string
	if set := found.Instructions; set.Digest != args.Digest {
		t.instructions = set
		for _, reason := range set.Skipped {
			skipped = append(skipped, "instructions skipped: "+reason)
		}
	}
	now := event.Told{Date: t.session.engine.opts.Timing.Now().Format(time.DateOnly), Masks: t.gate.Names()}
	for _, file := range t.instructions.Files {
		now.Instructions = append(now.Instructions, event.Instructions{Path: file.Path, Dir: file.Dir, Text: file.Text})
	}
	if now.Listed, err = t.listed(found.Library); err != nil {
		return now, err
	}
	tools, err := t.listedTools()
	now.Listed = slices.Concat(now.Listed, tools)
	return now, cmp.Or(err, t.notice(skipped...))
}

// endedJobs returns those of some jobs that no longer run. If the worker cannot say, the next step asks again.
func (t *turn) endedJobs(ctx context.Context, ids []string) []wire.Job {
	if len(ids) == 0 {
		return nil
	}
	jobs, _ := reread(ctx, t.workspace, wire.Jobs, wire.JobsArgs{IDs: ids})
	return slices.DeleteFunc(jobs[:min(len(jobs), len(ids))], func(j wire.Job) bool { return j.State == wire.JobRunning || !slices.Contains(ids, j.ID) })
}

// tell records what the model must hear before the next request, on the session's goroutine.
func (s *session) tell(now event.Told, ended []wire.Job) error {
	if answered(s.state) {
		return loop.ErrAnswered // the steering that called for a request was withdrawn
	}
	now.Mode = s.state.Mode
	if tail, ok := s.conversation.Tail(s.state, now, ended); ok {
		return s.append(tail)
	}
	return nil
}

// request records the next request, on the session's goroutine. One that never
// got its reply is sent again as it was.
func (s *session) request(limits prompt.Limits) (provider.Request, error) {
	if s.state.Sent == nil {
		next := s.conversation.Next(limits)
		events := []event.Data{next}
		if next.Diverged != "" {
			s.log.Error("undeclared change of a prefix", "cause", next.Diverged)
			events = append(events, event.Notice{Text: fmt.Sprintf("the provider's cache will miss, because the messages are no longer as they were last sent "+
				"(they %s); this is a bug in Hearth, or a damaged log", next.Diverged)})
		}
		if err := s.append(events...); err != nil {
			return provider.Request{}, err
		}
	}
	return s.conversation.Request(s.state.Sent.Messages, s.state.Covered, s.state.Sent.MaxTokens), nil
}
