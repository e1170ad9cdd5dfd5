package engine

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"hearth/engine/event"
	"hearth/engine/loop"
	"hearth/engine/provider"
	"hearth/engine/state"
)

// A side request may fail so often while the provider serves the conversation. A
// rate limit gets longer, since it may let one small request through and no more.
const asideAttempts, rateLimitedAttempts = 3, 12

// unanswered is why a side request has no reply, where a step would have got one.
type unanswered struct{ error }

// aside sends a side request until it has a reply. It waits out a rate limit or
// an outage, as a step does, and not a request that alone keeps failing.
func (t *turn) aside(ctx context.Context, request provider.Request, purpose event.Purpose) (provider.Reply, error) {
	retry := t.session.engine.opts.Timing.Retry
	giveUp, wasUp := time.Now().Add(retry.Patience), false
	for attempt := 1; ; attempt++ {
		reply, err := t.attempt(ctx, request, purpose)
		failure, ok := errors.AsType[*provider.Error](err)
		switch {
		case !ok, failure.Fault == provider.Unauthorized, failure.Fault == provider.Unpaid:
			return reply, err
		case failure.Fault != provider.Transient || wasUp:
			return reply, unanswered{err}
		}
		wait := retry.Wait(attempt, failure.RetryAfter)
		if time.Now().Add(wait).After(giveUp) {
			return reply, err
		}
		if err := t.Record(event.Retry{Attempt: attempt, Cause: failure.Error(), Wait: wait}); err != nil {
			return reply, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return reply, context.Cause(ctx)
		}
		most := asideAttempts
		if failure.Status == http.StatusTooManyRequests {
			most = rateLimitedAttempts
		}
		wasUp = attempt+1 >= most && t.providerUp(ctx)
	}
}

// providerUp tries the conversation's last request, which is cached, for one token.
func (t *turn) providerUp(ctx context.Context) bool {
	probe := inspect(t, func(s *session) provider.Request {
		return s.conversation.Request(max(s.state.Covered, 1), s.state.Covered, 0)
	})
	probe.Touch = true
	_, err := t.attempt(ctx, probe, event.KeepWarm)
	failure, ok := errors.AsType[*provider.Error](err)
	return !ok || failure.Fault != provider.Transient
}

// attempt sends a side request once, and records what it cost.
func (t *turn) attempt(ctx context.Context, request provider.Request, purpose event.Purpose) (provider.Reply, error) {
	release, err := t.reserve(ctx, t.link.likelyAsideCost(request))
	if err != nil {
		return provider.Reply{}, err
	}
	defer release()
	before := inspect(t, (*session).outlook)
	if purpose == event.Evaluation {
		before = outlook{Cache: state.Cache{Break: event.MissNew}}
	}
	reply, bill, err := t.link.aside(ctx, request, purpose, before)
	if bill != nil {
		err = cmp.Or(t.Record(*bill), err)
	}
	return reply, err
}

// aside sends a side request once. The bill is nil if it cost nothing.
func (l *link) aside(ctx context.Context, request provider.Request, purpose event.Purpose, before outlook) (provider.Reply, *event.Usage, error) {
	reply, usage, err := l.Stream(ctx, request, nil)
	attempt := loop.Attempt{Request: request, Usage: usage}
	if err == nil {
		attempt.Reply = &reply
	}
	bill, billed := l.bill(attempt, before)
	if bill.Purpose = purpose; !billed {
		return reply, nil, err
	}
	return reply, &bill, err
}
