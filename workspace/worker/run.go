package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"hearth/workspace/disk"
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

// run runs one of the agent's commands.
func run(ctx context.Context, c *call, args wire.RunArgs) (wire.Outcome, error) {
	outcome, err := capture(ctx, c.command("-c", args.Command), c.startGuarded, args.Timeout)
	outcome.Output += explainLimit(outcome, c.family.Limits())
	return outcome, err
}

// explainLimit names the limit that a command seems to have met, which the kernel's own words do not.
func explainLimit(o wire.Outcome, l proc.Limits) string {
	says := func(errno syscall.Errno) bool { return strings.Contains(strings.ToLower(o.Output), errno.Error()) }
	tooLarge := o.Status == 128+int(syscall.SIGXFSZ) || says(syscall.EFBIG) || strings.Contains(o.Output, "File size limit exceeded")
	switch {
	case o.Status == 0:
	case tooLarge && l.FileSize == 0:
		return "\n[no file can grow until some are deleted (limits.disk or limits.reserve)]\n"
	case tooLarge && l.FileSize != proc.NoLimit:
		return fmt.Sprintf("\n[a file is limited to %s (limits.file_size)]\n", disk.Size(l.FileSize))
	case says(syscall.EAGAIN) && l.Processes > 0:
		return fmt.Sprintf("\n[processes and threads are limited to %d in all (limits.processes)]\n", l.Processes)
	}
	return ""
}

// capture runs a command unattended. It returns when that exits, even if a
// background process still holds the output open.
func capture(ctx context.Context, cmd *exec.Cmd, start func(*exec.Cmd) (*proc.Process, error), timeout time.Duration) (wire.Outcome, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return wire.Outcome{}, err
	}
	cmd.Env = append(cmd.Env, unattended...)
	cmd.Stdout, cmd.Stderr = w, w
	p, err := start(cmd)
	_ = w.Close()
	if err != nil {
		_ = r.Close()
		return wire.Outcome{}, explainStart(err)
	}
	var out clipped
	finish := relay(&out, r)

	var outcome wire.Outcome
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case <-p.Done():
	case <-ctx.Done():
		outcome.TimedOut = errors.Is(ctx.Err(), context.DeadlineExceeded)
		outcome.Cancelled = !outcome.TimedOut
		p.Kill()
	}
	outcome.Status = p.Wait()
	finish()
	go discard(r)
	outcome.Output = out.String()
	return outcome, nil
}

func explainStart(err error) error {
	if errors.Is(err, syscall.EAGAIN) {
		return errors.New("no process can start, because too many are running (limits.processes)")
	}
	return fmt.Errorf("start the shell: %w", err)
}

// How much of a command's output the model gets. Failures are usually at the end.
const (
	headBytes = 6 << 10
	tailBytes = 18 << 10
)

// clipped keeps the head and the tail of what is written to it.
type clipped struct {
	head, tail []byte
	total      int64
}

func (c *clipped) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	n := min(len(p), headBytes-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, p[n:]...)
	if len(c.tail) > 4*tailBytes {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-tailBytes:]...)
	}
	return len(p), nil
}

func (c *clipped) String() string {
	tail := c.tail[max(len(c.tail)-tailBytes, 0):]
	gap := ""
	if cut := c.total - int64(len(c.head)+len(tail)); cut > 0 {
		gap = fmt.Sprintf("\n[%d bytes cut: output is limited to %d KB; redirect it to a file to read the rest]\n",
			cut, (headBytes+tailBytes)>>10)
	}
	return strings.ToValidUTF8(string(c.head)+gap+string(tail), "\uFFFD")
}
