// Package loop runs one turn: build the request, stream the reply, run its
// tool calls, and repeat. It knows nothing of terminals, SQL or vendors.
//
// The loop keeps no state between steps. It asks the session what is open and
// records what it does, so starting a turn and resuming one are the same thing.
package loop

import (
	"context"
	"errors"

	"hearth/engine/event"
	"hearth/engine/provider"
	"hearth/engine/state"
)

// ErrAnswered is how a Session says that the turn needs no further request.
var ErrAnswered = errors.New("the model has answered")

// A Session is what a turn needs from the session that it runs in. Any error
// from it ends the run.
type Session interface {
	// Calls returns the tool calls that have no result yet.
	Calls() []state.Call
	// ReadOnly reports whether a call may run beside others that are.
	ReadOnly(context.Context, state.Call) bool
	// Admit decides what becomes of a call.
	Admit(context.Context, state.Call) (Step, error)
	// Request records and returns the next request, or returns ErrAnswered.
	Request(context.Context) (provider.Request, error)
	// Draft shows viewers a piece of the reply that is being written.
	Draft(provider.Delta)
	// Reserve sets aside the likely cost of one attempt at a request, and may wait for room to do so.
	// The reservation is released once the attempt's bill is recorded.
	Reserve(context.Context, provider.Request) (release func(), err error)
	// Bill returns the event for what an attempt cost. One with a reply is always billed.
	Bill(Attempt) (_ event.Usage, billed bool)
	// Reply returns the event for a reply, ready to be recorded.
	Reply(provider.Reply) event.Reply
	// Mend returns nil if it has made a request that was refused worth trying in another form, and else the refusal.
	Mend(ctx context.Context, refusal error) error
	// Record stores events, all or none.
	Record(...event.Data) error
}

// An Attempt is one sending of a request.
type Attempt struct {
	Request provider.Request
	Reply   *provider.Reply // nil if it failed
	Usage   *provider.Usage // nil if the server reported none
}

// A Model makes one attempt at a request, as [provider.Provider] does.
type Model interface {
	Stream(context.Context, provider.Request, func(provider.Delta)) (provider.Reply, *provider.Usage, error)
}

// Run takes a turn as far as it can go. It returns nil once the model has answered.
func Run(ctx context.Context, s Session, m Model, retry Retry) error {
	for ctx.Err() == nil {
		if calls := s.Calls(); len(calls) > 0 {
			if err := runNext(ctx, s, calls); err != nil {
				return err
			}
			continue
		}
		request, err := s.Request(ctx)
		if errors.Is(err, ErrAnswered) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := exchange(ctx, s, m, request, retry); err != nil {
			if err := s.Mend(ctx, err); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}
