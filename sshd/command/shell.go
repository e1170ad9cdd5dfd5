package command

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/pflag"

	"hearth/workspace"
	"hearth/workspace/wire"
)

func shellCommands() []command {
	return []command{{
		name: "sh", arguments: "[-w WS] [COMMAND…]", summary: "run a command in the workspace; with ssh -t and none, open a shell",
		text: true, ownsInput: true, define: defineShell,
	}}
}

func defineShell(flags *pflag.FlagSet) func(*call) error {
	flag := workspaceFlag(flags)
	return func(c *call) error {
		name, err := c.workspace(*flag)
		if err != nil {
			return err
		}
		args := wire.ShellArgs{Command: c.text}
		if t := c.Terminal; t != nil {
			args.Terminal = &wire.Terminal{Type: t.Type, Window: t.Window}
		}
		c.warnIfFull()
		return c.exited(c.equipped(name).Shell(c.ctx, args, c.console()))
	}
}

// equipped returns a workspace, or the machine, with the user's variables and their SSH agent.
func (c *call) equipped(name string) workspace.Workspace {
	w, warnings := c.Client.Equipped(c.ctx, name)
	c.warn(warnings)
	if c.ForwardAgent == nil {
		return w
	}
	socket, err := c.ForwardAgent(c.ctx)
	if err != nil {
		c.notef("warning: your SSH agent is not forwarded: %v", err)
		return w
	}
	return w.With("SSH_AUTH_SOCK=" + socket)
}

// warnIfFull explains the failures to come. The command still runs, since it may be the one that makes room.
func (c *call) warnIfFull() {
	if err := c.Client.Machine().Room(c.ctx); errors.As(err, new(workspace.Shortage)) {
		c.notef("warning: %v", err)
	}
}

// console passes a program's output on untouched, as any ssh server does.
func (c *call) console() workspace.Console {
	console := workspace.Console{In: c.In, Out: c.Out, Err: c.Err}
	if t := c.Terminal; t != nil {
		console.Out, console.Resizes = t.Raw, t.Resizes
	}
	return console
}

// exited ends the command as its program ended. If the server hung up on that, it says more than the status does.
func (c *call) exited(status int, err error) error {
	return cmp.Or[error](err, context.Cause(c.ctx), exit(status))
}
