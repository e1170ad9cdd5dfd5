package jobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"hearth/workspace/panics"
	"hearth/workspace/proc"
	"hearth/workspace/wire"
)

// A Run is one run of a job's command.
type Run struct {
	*proc.Process
	// Relay copies the output to w, until finish has copied the last of it.
	Relay func(w io.Writer) (finish func())
}

// A Launcher starts a job's command.
type Launcher func(wire.Job) (Run, error)

// A watch is the goroutine that sees a run to its end.
type watch struct {
	stop context.CancelFunc
	done chan struct{}
}

// Start runs a command as a job of a session's, and returns its ID. A timeout of zero is none.
func (t *Table) Start(s Scope, command string, timeout time.Duration, launch Launcher) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	spec := wire.Job{Command: command, Timeout: timeout}
	if err := t.enrol(s, &spec); err != nil {
		return "", err
	}
	run, err := launch(spec)
	if err != nil {
		return "", err
	}
	t.begin(t.add(record{Job: spec}), run)
	return spec.ID, nil
}

// Adopt makes a job of what a command has left running, which left names. The
// session has seen so many bytes of the output so far.
func (t *Table) Adopt(s Scope, command, left string, run Run, output []byte, seen int) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	spec := wire.Job{Command: command, Left: left}
	if err := t.enrol(s, &spec); err != nil {
		return "", err
	}
	j := t.add(record{Job: spec, Places: map[string]int64{s.Session: int64(seen)}})
	_, _ = j.log.Write(output)
	t.begin(j, run)
	return spec.ID, nil
}

func (t *Table) enrol(s Scope, spec *wire.Job) (err error) {
	if err := t.vacancy(); err != nil {
		return err
	}
	spec.Workspace, spec.Session = s.Workspace, s.Session
	spec.ID, err = t.store.reserve()
	return err
}

// begin records that a job runs, and watches it.
func (t *Table) begin(j *job, run Run) {
	j.State, j.Status, j.TimedOut, j.Started, j.Ended = wire.JobRunning, nil, false, time.Now(), time.Time{}
	ctx, stop := context.WithCancel(context.Background())
	w, timeout := &watch{stop, make(chan struct{})}, j.Timeout
	j.watch = w
	go func() { // ends with the job, and so with the worker at the latest
		defer close(w.done)
		defer stop()
		defer panics.Handle(func(error) { t.abandon(j, run) })
		t.see(ctx, j, run, timeout)
	}()
	t.store.save(j.record)
}

// see waits for the last of a run's processes, or ends them when ctx does.
func (t *Table) see(ctx context.Context, j *job, run Run, timeout time.Duration) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	finish := run.Relay(j.log)
	exited := run.Settle(ctx)
	if !exited {
		run.Terminate()
	}
	finish()
	j.log.Rest()

	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.stopping(): // the record goes on saying that it runs, from which the next worker knows it for lost
		return
	case j.restarting:
		return
	case !exited:
		j.TimedOut = errors.Is(ctx.Err(), context.DeadlineExceeded)
		t.end(j, wire.JobKilled)
	case j.Left != "": // the shell's status says nothing of those that it left
		t.end(j, wire.JobExited)
	default:
		j.Status = new(run.Wait())
		t.end(j, wire.JobExited)
	}
	t.prune()
}

// abandon ends a job that a panic has left unwatched, so that nobody waits for it for ever.
func (t *Table) abandon(j *job, run Run) {
	run.Terminate()
	t.mu.Lock()
	defer t.mu.Unlock()
	if j.State == wire.JobRunning {
		t.end(j, wire.JobKilled)
	}
}

func (t *Table) end(j *job, state wire.JobState) {
	j.State, j.Ended = state, time.Now()
	t.store.save(j.record)
	close(j.ended)
}

// Await returns a job once it has ended, or as it is when ctx does.
func (t *Table) Await(ctx context.Context, s Scope, id string) (wire.Job, error) {
	j, now, err := t.find(s, id)
	if err != nil {
		return wire.Job{}, err
	}
	select {
	case <-now.ended:
	case <-ctx.Done():
	}
	return t.view(s, j), nil
}

func errRestarting(id string) error {
	return fmt.Errorf("the job %s is being restarted; try again in a moment", id)
}

// Kill ends a job, if it runs. It takes a few seconds at most.
func (t *Table) Kill(s Scope, id string) (wire.Job, error) {
	j, now, err := t.find(s, id)
	switch {
	case err != nil:
		return wire.Job{}, err
	case now.restarting:
		return wire.Job{}, errRestarting(id)
	case now.State == wire.JobRunning:
		now.watch.stop()
		<-now.watch.done
	}
	return t.view(s, j), nil
}

// Restart runs a job's command again under the same ID. One that runs is stopped
// first, and never seems to have ended, or its session would stop following it.
func (t *Table) Restart(s Scope, id string, launch Launcher) (wire.Job, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	j, err := t.lookUp(s, id)
	if err == nil {
		err = t.restartable(j)
	}
	if err != nil {
		return wire.Job{}, err
	}
	running := j.State == wire.JobRunning
	if w := j.watch; running {
		j.restarting = true
		t.mu.Unlock()
		w.stop()
		<-w.done
		t.mu.Lock()
		j.restarting = false
	}
	run, err := launch(j.Job)
	switch {
	case err != nil && running:
		t.end(j, wire.JobKilled)
		return wire.Job{}, fmt.Errorf("the job %s was stopped, but cannot start again: %w", id, err)
	case err != nil:
		return wire.Job{}, err
	case !running:
		j.ended = make(chan struct{})
	}
	_, _ = io.WriteString(j.log, "\n[restarted by the user]\n")
	t.begin(j, run)
	return s.view(j), nil
}

func (t *Table) restartable(j *job) error {
	switch {
	case j.Left != "":
		return fmt.Errorf("the job %s is what a longer command left running (%s), and running all of that again could repeat its other effects; "+
			"ask the agent to start it as a job of its own", j.ID, j.Left)
	case j.restarting:
		return errRestarting(j.ID)
	case j.State != wire.JobRunning:
		return t.vacancy()
	}
	return nil
}
