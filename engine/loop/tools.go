package loop

import (
	"context"

	"hearth/engine/event"
	"hearth/engine/state"
	"hearth/workspace/panics"
)

// maxParallel bounds how many read-only calls run at once.
const maxParallel = 8

// A Step is what becomes of one call: it is Run, or else has its Result already.
type Step struct {
	Call   event.Call
	Run    func(context.Context) event.ToolResult
	Result event.ToolResult
}

// lostResult answers a call that has panicked, perhaps in a hook after its tool had run. It leaves
// out the panic's value, which may quote output that has not been masked yet.
func lostResult(call event.Call) event.ToolResult {
	r := event.ToolResult{Call: call, Outcome: event.Errored}
	r.Failed, r.Brief = true, "internal error; the server's log has the details"
	r.Text = "Error: a bug in Hearth lost the result of this call. It may have taken effect, so check before you repeat it."
	return r
}

// runNext runs the first open call, together with the read-only calls that
// follow it if it is one too. Results are recorded in the order of the calls.
func runNext(ctx context.Context, s Session, calls []state.Call) error {
	n := 1
	for n < min(len(calls), maxParallel) && s.ReadOnly(ctx, calls[0]) && s.ReadOnly(ctx, calls[n]) {
		n++
	}
	steps := make([]Step, n)
	var starts []event.Data
	for i := range steps {
		var err error
		if steps[i], err = s.Admit(ctx, calls[i]); err != nil {
			return err
		}
		if steps[i].Run != nil {
			starts = append(starts, event.ToolStart{Call: steps[i].Call, Approved: calls[i].Decision != nil})
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// Stored first, so that no crash can make a call run twice.
	if err := s.Record(starts...); err != nil {
		return err
	}

	results := make([]chan event.ToolResult, n)
	for i, step := range steps {
		results[i] = make(chan event.ToolResult, 1)
		if step.Run == nil {
			results[i] <- step.Result
			continue
		}
		go func() {
			defer panics.Handle(func(error) { results[i] <- lostResult(step.Call) })
			results[i] <- step.Run(ctx)
		}()
	}
	var err error
	for _, result := range results {
		if r := <-result; err == nil {
			err = s.Record(r)
		}
	}
	return err
}
