package command

import (
	"cmp"
	"context"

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

// The output of a person's own command is passed on untouched, as any ssh server does.
func defineShell(flags *pflag.FlagSet) func(*call) error {
	flag := workspaceFlag(flags)
	return func(c *call) error {
		name, err := c.workspace(*flag)
		if err != nil {
			return err
		}
		args, console := wire.ShellArgs{Command: c.text}, workspace.Console{In: c.In, Out: c.Out, Err: c.Err}
		if t := c.Terminal; t != nil {
			args.Terminal = &wire.Terminal{Type: t.Type, Window: t.Window}
			console.Out, console.Resizes = t.Raw, t.Resizes
		}
		status, err := c.Client.Workspace(name).Shell(c.ctx, args, console)
		// If the server hung up on the command, that says more than its status does.
		return cmp.Or[error](err, context.Cause(c.ctx), exit(status))
	}
}
