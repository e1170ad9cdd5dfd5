package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"hearth/engine/permit"
	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/wire"
)

const (
	defaultJobWait = 30 * time.Second
	// jobWaitSlice keeps each part of a wait within the time that an operation has.
	jobWaitSlice = time.Minute
	// maxListedJobs leaves room for all that can run, and some that have ended.
	maxListedJobs = 40
)

func init() {
	register(tool.Tool{Name: "job", Prepare: tool.Typed(job), Params: []tool.Param{
		{Name: "action", Type: tool.String, Required: true, Enum: []string{"output", "wait", "kill", "list"}},
		{Name: "job_id", Type: tool.String},
		{Name: "timeout_seconds", Type: tool.Integer},
	}})
}

type jobArgs struct {
	Action  string `json:"action"`
	ID      string `json:"job_id"`
	Timeout int    `json:"timeout_seconds"`
}

func job(ctx context.Context, env tool.Env, args jobArgs) (tool.Action, error) {
	w, id := env.Workspace, args.ID
	a := tool.Action{Subject: args.Action + " " + id, Access: permit.Access{Kind: permit.Inert}}
	if args.Action == "list" {
		a.Subject, a.Run = args.Action, func(ctx context.Context) (tool.Result, error) { return listJobs(ctx, w) }
		return a, nil
	}
	if _, ok := wire.JobNumber(id); !ok {
		return tool.Action{}, errors.New(args.Action + " needs a job_id such as j1; the action list shows them")
	}
	switch args.Action {
	case "wait":
		limit := min(cmp.Or(seconds(args.Timeout), defaultJobWait), maxTimeout)
		a.Run = func(ctx context.Context) (tool.Result, error) { return awaitJob(ctx, w, id, limit) }
	case "kill":
		target, err := workspace.Call(ctx, w, wire.AwaitJob, wire.JobArgs{ID: id})
		if err != nil {
			return tool.Action{}, err
		}
		if !target.Own { // it is another session's work, so ending it is like any command
			a.Access = permit.Access{Kind: permit.Bash, Command: "kill " + id}
			a.Subject += ", another session's: " + jobTitle(target)
		}
		a.Run = func(ctx context.Context) (tool.Result, error) {
			if _, err := workspace.Call(ctx, w, wire.KillJob, wire.JobArgs{ID: id}); err != nil {
				return tool.Result{}, err
			}
			return reportJob(ctx, w, id)
		}
	default:
		a.Run = func(ctx context.Context) (tool.Result, error) { return reportJob(ctx, w, id) }
	}
	return a, nil
}

func awaitJob(ctx context.Context, w workspace.Workspace, id string, limit time.Duration) (tool.Result, error) {
	for ; limit > 0; limit -= jobWaitSlice {
		j, err := workspace.Call(ctx, w, wire.AwaitJob, wire.JobArgs{ID: id, Wait: min(limit, jobWaitSlice)})
		switch {
		case ctx.Err() != nil:
			return tool.Result{Text: "[the wait was interrupted; that does not end job " + id + "]", Brief: "interrupted", Failed: true}, nil //nolint:nilerr // nothing is unknown
		case err != nil:
			return tool.Result{}, err
		case j.State != wire.JobRunning:
			return reportJob(ctx, w, id)
		}
	}
	return reportJob(ctx, w, id)
}

func reportJob(ctx context.Context, w workspace.Workspace, id string) (tool.Result, error) {
	report, err := workspace.Call(ctx, w, wire.ReportJob, wire.JobArgs{ID: id})
	if err != nil {
		return tool.Result{}, err
	}
	remark := "job " + id + " " + report.Fate()
	if strings.TrimSpace(report.Output) == "" {
		remark += "; no new output"
	}
	return tool.Result{Text: footed(report.Output, remark), Brief: jobBrief(report.Job), Ended: endedAmong(report.Job)}, nil
}

// endedAmong returns the IDs of those that no note need tell of, now that a result shows them.
func endedAmong(shown ...wire.Job) (ended []string) {
	for _, j := range shown {
		if _, ok := wire.JobNumber(j.ID); ok && j.State != wire.JobRunning {
			ended = append(ended, j.ID)
		}
	}
	return ended
}

func listJobs(ctx context.Context, w workspace.Workspace) (tool.Result, error) {
	all, err := workspace.Call(ctx, w, wire.Jobs, wire.JobsArgs{})
	if err != nil || len(all) == 0 {
		return tool.Result{Text: "[there are no jobs]"}, err
	}
	r, spare := tool.Result{Brief: count(len(all), "job", "jobs")}, len(all)-maxListedJobs
	shown := slices.DeleteFunc(all, func(j wire.Job) bool { // the oldest come first
		drop := spare > 0 && j.State != wire.JobRunning
		if drop {
			spare--
		}
		return drop
	})
	var lines []string
	for _, j := range shown {
		whose := ""
		if !j.Own {
			whose = " (another session's)"
		}
		lines = append(lines, fmt.Sprintf("%s %s%s: %s", j.ID, jobBrief(j), whose, jobTitle(j)))
	}
	if r.Text = strings.Join(lines, "\n"); len(shown) < len(all) {
		r.Text = footed(r.Text, fmt.Sprintf("%d older ones have ended; the list is limited to %d", len(all)-len(shown), maxListedJobs))
	}
	r.Ended = endedAmong(shown...)
	return r, nil
}

// jobTitle says on one line what a job runs.
func jobTitle(j wire.Job) string {
	return fmt.Sprintf("%.120s", strings.Join(strings.Fields(cmp.Or(j.Left, j.Command)), " "))
}

func jobBrief(j wire.Job) string {
	switch {
	case j.TimedOut:
		return "timed out"
	case j.Status != nil:
		return fmt.Sprintf("exit %d", *j.Status)
	}
	return string(j.State)
}
