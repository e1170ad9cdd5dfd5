package worker

import (
	"context"
	"os/exec"

	"hearth/workspace/proc"
	"hearth/workspace/wire"
)

// program prepares one by way of the shell, so that it is found on the PATH that it gets.
func (c *call) program(argv []string) *exec.Cmd {
	return c.command(append([]string{"-c", `exec "$@"`, "hearth"}, argv...)...)
}

// spawn runs a configured program, with its input and output on the stream.
func spawn(ctx context.Context, c *call, args wire.SpawnArgs) error {
	cmd := c.command("-c", args.Command)
	if len(args.Argv) > 0 {
		cmd = c.program(args.Argv)
	}
	cmd.Env = append(cmd.Env, unattended...)
	var started *proc.Process
	start := func(cmd *exec.Cmd) (_ *proc.Process, err error) {
		started, err = c.startGuarded(cmd)
		return started, err
	}
	if len(args.Argv) == 0 { // a server serves many sessions, and each announces its calls
		var end func()
		start, end = c.announceCommand(ctx, args.Command, start)
		defer end()
	}
	err := c.converse(ctx, cmd, conversation{start: start, stop: (*proc.Process).Terminate})
	// A hook that exits may leave something running on purpose. A server, which is started again, may not.
	if started != nil && len(args.Argv) > 0 {
		started.Terminate()
	}
	return err
}
