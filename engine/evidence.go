package engine

import (
	"cmp"
	"context"
	"strings"

	"hearth/engine/event"
	"hearth/engine/goal"
	"hearth/engine/history"
	"hearth/engine/prompt"
	"hearth/engine/state"
	"hearth/engine/tool"
	"hearth/engine/words"
	"hearth/workspace/wire"
)

const (
	// An evaluator sees so many of the last commands, or of the last calls if there were none.
	evidenceSteps = 10
	// maxPatchBytes and maxPatchFiles bound what is kept of a goal's patch.
	maxPatchBytes, maxPatchFiles = 64 << 10, 200
)

// A record is what the host has seen of a goal's work, whatever the model says of it.
type record struct {
	progress        bool // in this round
	tree            string
	spans           history.Spans
	commands, calls []goal.Step
}

func (t *turn) readRecord(ctx context.Context, st state.State) (r record, err error) {
	e := t.session.engine
	timeline, err := e.timeline(ctx, st.ID)
	if err != nil {
		return r, err
	}
	var progress goal.Progress
	if r.spans = timeline.Since(st.Pursuit.Since); len(r.spans) > 0 {
		progress.Files(r.spans[0].Before)
		progress.EndRound()
		now, _ := t.files().Snapshot(ctx, wire.AfterRound) // without one, only commands and todos count
		r.tree = now.Tree
	}
	if err := r.read(ctx, e, st.ID, st.Pursuit.Since, timeline.Lineage(), &progress); err != nil {
		return r, err
	}
	progress.Files(r.tree)
	r.progress = progress.EndRound()
	return r, ctx.Err()
}

// read adds the events of a lineage that follow one, with those of each subagent where it ends.
func (r *record) read(ctx context.Context, e *Engine, id string, after int64, lineage event.Lineage, progress *goal.Progress) error {
	var events []event.Data // read out first, so that no query stays open over a child's
	for ev, err := range e.opts.Store.SomeAfter(ctx, id, after, event.ToolResult{}, event.Round{}, event.Delegated{}, event.Report{}) {
		if err != nil {
			return err
		}
		if result, ok := ev.Data.(event.ToolResult); ok && !isCommand(result) {
			result.Text, result.Diff, result.Images = strings.Clone(words.Ends(result.Text, 1<<10)), "", nil
			ev.Data = result
		}
		if lineage.Holds(ev.Seq) {
			events = append(events, ev.Data)
		}
	}
	inherited := map[string]int64{} // by each subagent
	for _, data := range events {
		switch d := data.(type) {
		case event.ToolResult:
			r.add(d, progress)
		case event.Round:
			progress.Files(d.Tree)
			progress.EndRound()
		case event.Delegated:
			if d.Role == event.Subagent {
				inherited[d.Child] = d.After
			}
		case event.Report:
			if after, ok := inherited[d.Child]; ok && d.End != nil {
				if err := r.read(ctx, e, d.Child, after, event.Lineage{}, progress); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func isCommand(r event.ToolResult) bool { return r.Call.Tool == "bash" || r.Call.Tool == "job" }

func (r *record) add(result event.ToolResult, progress *goal.Progress) {
	last := func(steps []goal.Step, ending string) []goal.Step {
		step := goal.Step{Call: result.Call.Tool + " " + result.Call.Subject, Ending: cmp.Or(result.Brief, ending), Output: result.Text}
		return append(steps[max(len(steps)+1-evidenceSteps, 0):], step)
	}
	switch {
	case result.Outcome != event.Ran || result.Claim != nil:
	case result.Todos != nil:
		for _, todo := range *result.Todos {
			if todo.Status == tool.Completed {
				progress.Todo(todo.Content)
			}
		}
	case isCommand(result):
		progress.Command(result.Call.Subject, result.Text)
		r.commands = last(r.commands, "exit 0")
	default:
		r.calls = last(r.calls, "done")
	}
}

func (t *turn) evidence(ctx context.Context, st state.State, r record) (goal.Evidence, error) {
	e := goal.Evidence{Goal: st.Pursuit.Text, Claim: st.Pursuit.Claim.Reason, Files: "No file has changed.", Todos: prompt.TodoList(st.Todos), Steps: r.commands}
	if len(e.Steps) == 0 {
		e.Steps = r.calls
	}
	switch {
	case len(r.spans) == 0:
		return e, nil
	case r.tree == "" || r.spans[0].Before == "":
		e.Files = "The host could not record what changed."
		return e, nil
	}
	diff, err := t.files().Diff(ctx, r.spans, history.Limits{Files: maxPatchFiles, Bytes: maxPatchBytes})
	diff = t.gate.Diff(diff)
	e.Files, e.Patch = cmp.Or(diff.Stat(), e.Files), diff.Text()
	return e, err
}
