package engine

import (
	"cmp"
	"context"
	"errors"

	"hearth/engine/event"
	"hearth/engine/goal"
	"hearth/engine/provider"
)

// These bound an evaluator's request and its answer, thinking included.
const evidenceBytes, verdictTokens = 48 << 10, 8 << 10

// evaluate returns why a model with no tools and no history refuses a claim, or "".
// If it gives no verdict the turn pauses, with the claim still to be judged.
func (t *turn) evaluate(ctx context.Context, evidence goal.Evidence) (refusal string, err error) {
	limits, room, output := t.limits(t.state()), evidenceBytes, verdictTokens
	if limits.Window > 0 {
		room, output = min(room, t.gauge().Density().Bytes(limits.Window/2)), min(output, limits.Window/4)
	}
	var request provider.Request
	err = t.session.do(func() (err error) {
		request, err = t.session.conversation.Apart(goal.EvaluatorSystem, t.gate.Clear(evidence.Render(room)), min(output, cmp.Or(limits.MaxOutput, output)))
		return err
	})
	if err != nil {
		return "", err
	}
	reply, err := t.aside(ctx, request, event.Evaluation)
	if err == nil {
		refusal, err = goal.ReadVerdict(reply.Text)
	} else if !errors.As(err, new(unanswered)) {
		return "", err
	}
	if err != nil {
		return "", paused("the model says that the goal is complete, but the evaluator gave no verdict (%v); resume asks it again", err)
	}
	return refusal, nil
}
