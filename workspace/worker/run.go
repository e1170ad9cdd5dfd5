package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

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
	cmd.Env = append(cmd.Environ(), "SHELL="+path)
	return cmd
}

// run runs one of the agent's commands. It returns when the shell exits, even
// if a background process still holds the output open.
func run(ctx context.Context, c *call, args wire.RunArgs) (wire.Outcome, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return wire.Outcome{}, err
	}
	cmd := c.command("-c", args.Command)
	cmd.Env = append(cmd.Env, unattended...)
	cmd.Stdout, cmd.Stderr = w, w
	p, err := c.family.Start(cmd)
	_ = w.Close()
	if err != nil {
		_ = r.Close()
		return wire.Outcome{}, fmt.Errorf("start the shell: %w", err)
	}
	var out clipped
	finish := relay(&out, r)

	var outcome wire.Outcome
	ctx, cancel := context.WithTimeout(ctx, args.Timeout)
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
