package worker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"hearth/workspace/jobs"
	"hearth/workspace/jobs/printout"
	"hearth/workspace/wire"
)

// firstMoment is how long a new job is watched, so that one that fails at once is reported at once.
const firstMoment = 500 * time.Millisecond

var jobHandlers = []handler{
	onJobs(wire.Jobs, listJobs),
	onJobs(wire.StartJob, startJob),
	onJobs(wire.AwaitJob, awaitJob),
	onJobs(wire.ReportJob, reportJob),
	onJobs(wire.KillJob, killJob),
	onJobs(wire.RestartJob, restartJob),
	onJobs(wire.ReadJob, readJob),
}

// A jobTable is read from the disk when it is first needed.
type jobTable struct {
	mu    sync.Mutex
	table *jobs.Table
}

// A jobCall is a call, and the jobs as its caller may see them.
type jobCall struct {
	*call
	table *jobs.Table
	scope jobs.Scope
}

func (c *call) withJobs() (_ jobCall, err error) {
	c.jobs.mu.Lock()
	defer c.jobs.mu.Unlock()
	if c.jobs.table == nil {
		c.jobs.table, err = jobs.Open(c.state, c.family.Closed)
	}
	var scope jobs.Scope
	if c.dir != c.work {
		scope.Workspace = filepath.Base(c.dir)
	}
	for _, variable := range c.env { // the last holds, as it does for a command
		if session, ok := strings.CutPrefix(variable, wire.SessionVariable+"="); ok {
			scope.Session = session
		}
	}
	return jobCall{c, c.jobs.table, scope}, err
}

func onJobs[A, R any](op wire.Op[A, R], serve func(context.Context, jobCall, A) (R, error)) handler {
	return simple(op, func(ctx context.Context, c *call, args A) (result R, err error) {
		j, err := c.withJobs()
		if err != nil {
			return result, err
		}
		return serve(ctx, j, args)
	})
}

func listJobs(_ context.Context, c jobCall, args wire.JobsArgs) ([]wire.Job, error) {
	return c.table.List(c.scope, args.IDs), nil
}

func startJob(ctx context.Context, c jobCall, args wire.RunArgs) (wire.JobReport, error) {
	id, err := c.table.Start(c.scope, args.Command, args.Timeout, c.launchJob)
	if err == nil {
		_, err = awaitJob(ctx, c, wire.JobArgs{ID: id, Wait: firstMoment})
	}
	if err != nil {
		return wire.JobReport{}, err
	}
	return reportJob(ctx, c, wire.JobArgs{ID: id})
}

func (c *call) launchJob(j wire.Job) (jobs.Run, error) {
	cmd := c.command("-c", j.Command)
	cmd.Env = append(cmd.Env, wire.SessionVariable+"="+j.Session) // a person who restarts it has none
	l, err := launch(cmd, c.lasting(c.jobActivity(j.ID, j.Session, j.Command), c.startGuarded))
	return l.asJob(), err
}

func (l launched) asJob() jobs.Run {
	return jobs.Run{Process: l.Process, Relay: func(w io.Writer) func() {
		finish := relay(w, l.output)
		return func() {
			finish()
			go discard(l.output)
		}
	}}
}

// adopt makes a job of what a command has left running. If it cannot, it ends
// that, or it would run on where nobody can see it. It returns the output to show now:
// what may be the start of a secret waits for the job's first report.
func (c *call) adopt(command string, l launched, output printout.Text, outcome *wire.Outcome) printout.Text {
	names := l.Names()
	for i, name := range names {
		names[i] = c.secrets.HideCut(name)
	}
	outcome.Left = nameSome(names)
	seen := len(output.Raw) - c.secrets.Unfinished(string(output.Raw))
	j, err := c.withJobs()
	if err == nil {
		outcome.Job, err = j.table.Adopt(j.scope, command, outcome.Left, l.asJob(), output.Raw, seen)
	}
	if err != nil {
		outcome.Unkept = err.Error()
		l.Terminate()
		go discard(l.output)
	} else {
		c.followJob(outcome.Job, command, l.Process)
	}
	output.Raw = output.Raw[:seen]
	return output
}

func nameSome(names []string) string {
	const most = 3
	if names = slices.Compact(names); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "a process")
}

func awaitJob(ctx context.Context, c jobCall, args wire.JobArgs) (wire.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, args.Wait)
	defer cancel()
	return c.table.Await(ctx, c.scope, args.ID)
}

func reportJob(_ context.Context, c jobCall, args wire.JobArgs) (wire.JobReport, error) {
	job, text, err := c.table.Unseen(c.scope, args.ID, c.secrets)
	report := wire.JobReport{Job: job, Output: text.Digest(c.secrets, c.spill)}
	if job.Status != nil {
		report.Output += explainLimit(wire.Outcome{Output: report.Output, Status: *job.Status}, c.family.Limits())
	}
	return report, err
}

func killJob(_ context.Context, c jobCall, args wire.JobArgs) (wire.Job, error) {
	return c.table.Kill(c.scope, args.ID)
}

func restartJob(_ context.Context, c jobCall, args wire.JobArgs) (wire.Job, error) {
	return c.table.Restart(c.scope, args.ID, c.launchJob)
}

func readJob(ctx context.Context, c jobCall, args wire.JobArgs) (wire.JobChunk, error) {
	ctx, cancel := context.WithTimeout(ctx, args.Wait)
	defer cancel()
	return c.table.Read(ctx, c.scope, args.ID, args.From)
}
