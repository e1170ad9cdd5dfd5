package loop

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"hearth/engine/event"
	"hearth/engine/provider"
)

// maxEmpty is how many empty replies one request may get. Each is billed, and
// a model that gives several will not do better by being waited for.
const maxEmpty = 3

// Retry says how failed attempts are repeated.
type Retry struct {
	// The wait doubles from First up to Longest.
	First, Longest time.Duration
	// Patience is how long one request is tried for.
	Patience time.Duration
}

// Wait returns the pause after the nth failure. Jitter keeps sessions that
// failed together from coming back together.
func (r Retry) Wait(n int, asked time.Duration) time.Duration {
	wait := min(r.First<<min(n-1, 20), r.Longest)
	return max(wait/2+rand.N(wait/2+1), asked)
}

// exchange sends a request until it has a reply, and records that.
func exchange(ctx context.Context, s Session, m Model, request provider.Request, retry Retry) error {
	giveUp, empty := time.Now().Add(retry.Patience), 0
	for attempt := 1; ; attempt++ {
		failed, err := send(ctx, s, m, request)
		if !failed {
			return err
		}
		failure, ok := errors.AsType[*provider.Error](err)
		if !ok || failure.Fault != provider.Transient && failure.Fault != provider.Empty {
			return err
		}
		if failure.Fault == provider.Empty {
			empty++
		}
		wait := retry.Wait(attempt, failure.RetryAfter)
		if empty == maxEmpty || time.Now().Add(wait).After(giveUp) {
			return err
		}
		if err := s.Record(event.Retry{Attempt: attempt, Cause: failure.Error(), Wait: wait}); err != nil {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// send makes one attempt at a request, and records its bill and its reply. If failed is set, err is the model's.
func send(ctx context.Context, s Session, m Model, request provider.Request) (failed bool, err error) {
	release, err := s.Reserve(ctx, request)
	if err != nil {
		return false, err
	}
	defer release()
	reply, usage, err := m.Stream(ctx, request, s.Draft)
	if err == nil {
		bill, _ := s.Bill(Attempt{request, &reply, usage})
		return false, s.Record(bill, s.Reply(reply))
	}
	if bill, billed := s.Bill(Attempt{request, nil, usage}); billed {
		if err := s.Record(bill); err != nil {
			return false, err
		}
	}
	return true, err
}
