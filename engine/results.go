package engine

import (
	"context"
	"fmt"
	"strings"

	"hearth/engine/event"
	"hearth/engine/loop"
	"hearth/engine/state"
	"hearth/engine/tool"
	"hearth/workspace"
)

func failure(brief, text string) tool.Result {
	return tool.Result{Text: text, Brief: brief, Failed: true}
}

func refusal(call event.Call, brief, text string) loop.Step {
	return loop.Step{Result: event.ToolResult{Call: call, Outcome: event.NotRun, Result: failure(brief, text)}}
}

func unprepared(ctx context.Context, call event.Call, err error) (loop.Step, error) {
	if ctx.Err() != nil {
		return loop.Step{}, context.Cause(ctx)
	}
	if workspace.Outage(err) != nil {
		return loop.Step{}, err
	}
	return refusal(call, event.Errored, "Error: "+err.Error()), nil
}

func interrupted(call event.Call, cause string) event.ToolResult {
	text := "This call was interrupted (" + cause + "), and its outcome is unknown. Check what it did before you repeat it."
	return event.ToolResult{Call: call, Outcome: event.Interrupted, Result: failure("interrupted", text)}
}

// abandoned returns the result of a call that the turn will not run, or run again.
func abandoned(c state.Call) event.ToolResult {
	if c.Delegated != nil {
		return taskResult(c)
	}
	if c.Started {
		return interrupted(c.Ref(), "the server stopped while it ran")
	}
	return refusal(c.Ref(), "not run", "Not run: the turn ended first.").Result
}

// denial returns the result of a call that a person has refused.
func denial(c state.Call) loop.Step {
	step := refusal(c.Ref(), "denied", strings.TrimSpace("The user denied this call. "+c.Decision.Message))
	step.Result.Said = c.Decision.Message != ""
	return step
}

// pointer stands in for a reading of lines that the conversation already shows.
func pointer(r tool.Result, ref int) tool.Result {
	r.Text, r.Brief, r.Lines = fmt.Sprintf("[unchanged since you read these lines above; recall ref %d prints that again]", ref), "unchanged", nil
	return r
}

// answerTo returns the result of a question that a person has dealt with.
func answerTo(c state.Call) loop.Step {
	r := tool.Result{Text: "The user answered: " + c.Decision.Message, Brief: "answered"}
	if !c.Decision.Allow {
		r = tool.Result{Text: strings.TrimSpace("The user declined to answer; use your own judgement. " + c.Decision.Message), Brief: "declined"}
	}
	return loop.Step{Result: event.ToolResult{Call: c.Ref(), Outcome: event.Ran, Said: c.Decision.Message != "", Result: r}}
}
