package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"hearth/workspace/disk"
	"hearth/workspace/jobs/printout"
	"hearth/workspace/proc"
	"hearth/workspace/sandbox"
	"hearth/workspace/wire"
)

// unattended keeps programs from waiting for a person who is not there.
var unattended = []string{
	"TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "EDITOR=false", "VISUAL=false", "GIT_EDITOR=false",
	"GIT_TERMINAL_PROMPT=0", "DEBIAN_FRONTEND=noninteractive", "PYTHONUNBUFFERED=1",
}

// command prepares the shell to run in the workspace.
func (c *call) command(args ...string) *exec.Cmd {
	path, err := exec.LookPath("bash")
	if err != nil {
		path = "/bin/sh"
	}
	cmd := exec.Command(path, args...) //nolint:noctx // package proc ends the whole tree
	cmd.Dir = c.dir
	cmd.Env = append(append(cmd.Environ(), "SHELL="+path), c.env...)
	return cmd
}

// A starter starts a command, with or without a guard.
type starter func(*exec.Cmd) (*proc.Process, error)

// startGuarded starts a command that no person is in charge of. In a sandbox it
// can change only its workspace, the home folder and /tmp, so that a slip
// cannot harm another workspace.
func (c *call) startGuarded(cmd *exec.Cmd) (p *proc.Process, err error) {
	if !c.confined() {
		return c.family.Start(cmd)
	}
	folders := []string{cmd.Dir, c.home, sandbox.Temp}
	if shared := c.sharedGitFolder(cmd.Dir); shared != "" {
		folders = append(folders, shared)
	}
	err = sandbox.Guarded(folders, func() (err error) {
		p, err = c.family.Start(cmd)
		return err
	})
	return p, err
}

// stragglerGrace is how long a process may outlive its command without becoming a job.
const stragglerGrace = 250 * time.Millisecond

// run runs one of the agent's commands.
func run(ctx context.Context, c *call, args wire.RunArgs) (wire.Outcome, error) {
	start, end := c.announceCommand(ctx, args.Command, c.startGuarded)
	defer end()
	r, err := launch(c.command("-c", args.Command), start)
	if err != nil {
		return wire.Outcome{}, err
	}
	var out printout.Buffer
	sink := io.Writer(&out)
	if args.Watched {
		tail, stop := report(c.stream, c.secrets)
		defer stop()
		sink = io.MultiWriter(&out, tail)
	}
	finish := relay(sink, r.output)
	outcome := r.await(ctx, args.Timeout)
	grace, cancel := context.WithTimeout(context.Background(), stragglerGrace)
	defer cancel()
	settled := outcome.TimedOut || outcome.Cancelled || r.Settle(grace)
	finish()
	text := out.Text()
	if settled {
		go discard(r.output)
	} else {
		end() // what it has left is a job, which is another author
		text = c.adopt(args.Command, r, text, &outcome)
	}
	text.Interrupted = outcome.TimedOut || outcome.Cancelled
	outcome.Output = text.Digest(c.secrets, c.spill)
	outcome.Output += explainLimit(outcome, c.family.Limits())
	return outcome, nil
}

// spill keeps the whole of some output that a model gets only part of.
func (c *call) spill(text string) (string, error) {
	return printout.Spill(c.spills(), text)
}

// explainLimit names the limit that a command seems to have met, which the kernel's own words do not.
func explainLimit(o wire.Outcome, l proc.Limits) string {
	says := func(errno syscall.Errno) bool { return strings.Contains(strings.ToLower(o.Output), errno.Error()) }
	tooLarge := o.Status == 128+int(syscall.SIGXFSZ) || says(syscall.EFBIG) || strings.Contains(o.Output, "File size limit exceeded")
	switch {
	case o.Status == 0:
	case tooLarge && l.FileSize == 0:
		return "\n[no file can grow until some are deleted (limits.disk or limits.reserve)]\n"
	case tooLarge && l.Paused:
		return "\n[the server's disk is full, so no file can grow until an admin has made room (limits.reserve); " +
			"these files are not known to be the cause, so delete none]\n"
	case tooLarge && l.FileSize != proc.NoLimit:
		return fmt.Sprintf("\n[a file is limited to %s (limits.file_size)]\n", disk.Size(l.FileSize))
	case says(syscall.EAGAIN) && l.Processes > 0:
		return fmt.Sprintf("\n[processes and threads are limited to %d in all (limits.processes)]\n", l.Processes)
	}
	return ""
}

// capture runs a command unattended. It returns when that exits, even if a
// background process still holds the output open.
func capture(ctx context.Context, cmd *exec.Cmd, start starter, timeout time.Duration) (wire.Outcome, error) {
	var out printout.Buffer
	outcome, err := captureTo(ctx, &out, cmd, start, timeout)
	outcome.Output = out.Text().Digest(nil, nil)
	return outcome, err
}

// captureTo is capture, for output that a program is to read, and so must get whole.
func captureTo(ctx context.Context, out io.Writer, cmd *exec.Cmd, start starter, timeout time.Duration) (wire.Outcome, error) {
	r, err := launch(cmd, start)
	if err != nil {
		return wire.Outcome{}, err
	}
	finish := relay(out, r.output)
	outcome := r.await(ctx, timeout)
	finish()
	go discard(r.output)
	return outcome, nil
}

// A launched command runs unattended, and writes both its outputs to one pipe.
type launched struct {
	*proc.Process
	output *os.File
}

func launch(cmd *exec.Cmd, start starter) (launched, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return launched{}, err
	}
	defer w.Close()
	cmd.Env = append(cmd.Env, unattended...)
	cmd.Stdout, cmd.Stderr = w, w
	p, err := start(cmd)
	if err != nil {
		_ = r.Close()
		return launched{}, explainStart(err)
	}
	return launched{p, r}, nil
}

// await waits for the command to exit. If the time runs out or ctx ends, it terminates the whole tree.
func (l launched) await(ctx context.Context, timeout time.Duration) (outcome wire.Outcome) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case <-l.Done():
	case <-ctx.Done():
		outcome.TimedOut = errors.Is(ctx.Err(), context.DeadlineExceeded)
		outcome.Cancelled = !outcome.TimedOut
		l.Terminate()
	}
	outcome.Status = l.Wait()
	return outcome
}

func explainStart(err error) error {
	if errors.Is(err, syscall.EAGAIN) {
		return errors.New("no process can start, because too many are running (limits.processes)")
	}
	return fmt.Errorf("start the shell: %w", err)
}
