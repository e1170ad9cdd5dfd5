package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"hearth/engine/compact"
	"hearth/engine/event"
	"hearth/engine/goal"
	"hearth/engine/intercept"
	"hearth/engine/prompt"
	"hearth/engine/provider"
	"hearth/engine/state"
	"hearth/engine/words"
)

// maintain makes the rewrites that are due before a request: a compaction that a
// person asked for, the pruning of a cache that has expired, and any other compaction.
func (t *turn) maintain(ctx context.Context) error {
	st := t.state()
	spent := st.Spent.Requests
	switch {
	case st.Upkeep != nil && st.Upkeep.Reason == event.Compact:
		if err := t.compactAsAsked(ctx, st); err != nil {
			return err
		}
		st = t.state()
	case t.cold(st):
		if err := t.pruneCold(ctx, st); err != nil {
			return err
		}
	}

	situation, overflowed := t.situation(st), st.Cache.Overflows > 0
	goal, due := situation.Due()
	if overflowed {
		goal = situation.Goal(event.ForOverflow)
	}
	if due {
		if _, err := t.compact(ctx, goal, ""); err != nil {
			return err
		}
	}
	after := t.state()
	if c := after.Cache; overflowed && c.Overflow.Tokens > 0 && !c.Shrunk {
		return t.tooLong(c.Overflow.Cause)
	}
	if after.Spent.Requests > spent { // a summary may have used up what was left
		return t.afford(ctx, reserved{})
	}
	return nil
}

// cold reports whether the provider has surely dropped the conversation.
func (t *turn) cold(st state.State) bool {
	st.Lifetime = t.link.model.Cache().Lifetime
	return !st.Used.IsZero() && !st.Warm(t.session.engine.opts.Timing.Now())
}

func (t *turn) pruneCold(ctx context.Context, st state.State) error {
	transcript, err := t.transcript(ctx, t.encodedFor())
	if err != nil {
		return err
	}
	plan, worthwhile := compact.Prune(transcript, t.situation(st).Goal(event.ForWindow))
	if !worthwhile {
		return nil
	}
	return t.rewrite(transcript, event.Rewrite{Reason: event.Prune, Cut: plan.Cut, Stage: plan.Stage})
}

func (t *turn) situation(st state.State) compact.Situation {
	g := t.gauge()
	s := compact.Situation{
		Tokens: g.Tokens(), Fixed: g.Fixed(), Words: g.Words(), Growth: g.Growth(), Window: t.limits(st).Window,
		Policy: t.config.Compact, Ratio: t.config.CompactRatio, Price: t.link.model.Price(),
	}
	// A refusal may be a proxy's or a passing one, so it counts only for now, unless it recurs and there is no window to go by.
	if st.Cache.Overflows > 0 || s.Window == 0 && st.Cache.Episodes > 1 {
		s.Refused = st.Cache.Overflow.Tokens
	}
	return s
}

// compact shortens the conversation in one rewrite, and reports false if that would free too little.
func (t *turn) compact(ctx context.Context, goal compact.Goal, focus string, with ...event.Data) (made bool, err error) {
	transcript, err := t.transcript(ctx, t.encodedFor())
	if err != nil {
		return false, err
	}
	plan, worthwhile := compact.Make(transcript, goal, standing(t.state()))
	if !worthwhile {
		return false, nil
	}
	ruling, err := t.ruling(ctx, t.site, intercept.Subject{Point: intercept.Compact, Trigger: string(goal.Trigger), Text: focus})
	switch {
	case err != nil:
		return false, pauseFor(ctx, err)
	case ruling.Block != "" && goal.Trigger == event.OnDemand:
		return true, t.Record(event.UpkeepEnd{Problem: ruling.Block})
	case ruling.Block != "":
		return false, t.notice("the conversation is not compacted, because " + ruling.Block)
	}
	r := event.Rewrite{Reason: event.Compact, Trigger: goal.Trigger}
	if plan.Stage == event.Digested {
		var summary provider.Reply
		if ruling.Replace != nil {
			summary = provider.Reply{Text: *ruling.Replace, Finish: provider.Complete}
		} else {
			summary, err = t.summarise(ctx, plan.Ask(strings.TrimSpace(focus+"\n"+ruling.Context)))
		}
		if err == nil {
			plan, err = plan.With(summary)
		} else if !errors.As(err, new(unanswered)) {
			return false, err
		}
		if err != nil {
			r.Problem = "no summary: " + err.Error()
		}
	}
	r.Cut, r.Stage = plan.Cut, plan.Stage
	return true, t.rewrite(transcript, r, with...)
}

// standing returns what a summary must restate, since it is true now whatever was cut.
func standing(st state.State) string {
	var parts []string
	if len(st.Todos) > 0 {
		parts = append(parts, "The todo list is now:\n"+prompt.TodoList(st.Todos))
	}
	if st.Goal != nil && st.Goal.Status != goal.Complete {
		parts = append(parts, "The user's goal is: "+words.Ends(st.Pursuit.Text, 2<<10)+"\n"+st.Goal.Rules())
	}
	return strings.Join(parts, "\n\n")
}

// summarise sends a side request that rides the cached conversation.
func (t *turn) summarise(ctx context.Context, ask compact.Ask) (provider.Reply, error) {
	var (
		request provider.Request
		fits    bool
	)
	limits := t.limits(t.state())
	err := t.persist(func() (err error) {
		s := t.session
		maxTokens := min(ask.MaxTokens, cmp.Or(limits.MaxOutput, ask.MaxTokens))
		if request, fits, err = s.conversation.Aside(ask.Messages, s.state.Covered, t.gate.Clear(ask.Note), maxTokens, limits.Window); !fits {
			return cmp.Or(err, error(unanswered{errors.New("the window has no room for a summary")}))
		}
		return s.append(event.Summarising{Tokens: s.conversation.Tokens()})
	})
	if err != nil {
		return provider.Reply{}, err
	}
	return t.aside(ctx, request, event.ForSummary)
}
