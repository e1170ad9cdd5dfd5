package builtin

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"hearth/engine/permit"
	"hearth/engine/tool"
	"hearth/workspace/wire"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = time.Hour
	// maxCommandBytes is below the 128 KB that Linux allows for one argument.
	maxCommandBytes = 120 << 10
)

func init() {
	register(tool.Tool{Name: "bash", Prepare: tool.Typed(bash), Params: []tool.Param{
		{Name: "command", Type: tool.String, Required: true},
		{Name: "timeout_seconds", Type: tool.Integer, Description: "Default 120, at most 3600"},
	}})
}

type bashArgs struct {
	Command string `json:"command"`
	Timeout int    `json:"timeout_seconds"`
}

func bash(_ context.Context, env tool.Env, args bashArgs) (tool.Action, error) {
	switch {
	case strings.TrimSpace(args.Command) == "":
		return tool.Action{}, errors.New("the command is empty")
	case len(args.Command) > maxCommandBytes:
		return tool.Action{}, fmt.Errorf("the command is over the limit of %d KB; write it to a file and run that", maxCommandBytes>>10)
	}
	call := wire.RunArgs{Command: args.Command, Timeout: defaultTimeout}
	if args.Timeout > 0 {
		call.Timeout = min(time.Duration(args.Timeout)*time.Second, maxTimeout)
	}
	return tool.Action{
		Subject: args.Command,
		Access:  permit.Access{Kind: permit.Bash, Command: args.Command},
		Run: func(ctx context.Context) (tool.Result, error) {
			o, err := env.Workspace.Run(ctx, call)
			return outcome(o, call.Timeout), err
		},
	}, nil
}

// styling matches the colour and cursor codes that cost tokens and say nothing.
var styling = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

func outcome(o wire.Outcome, timeout time.Duration) tool.Result {
	r := tool.Result{Text: strings.TrimRight(styling.ReplaceAllString(o.Output, ""), "\n"), Failed: true}
	var ending string
	switch {
	case o.TimedOut:
		r.Brief, ending = "timed out", fmt.Sprintf("killed at its time limit of %s; raise timeout_seconds if it needs longer", timeout)
	case o.Cancelled:
		r.Brief, ending = "interrupted", "interrupted before it ended, so its outcome is unknown"
	case o.Status != 0:
		r.Brief, ending = fmt.Sprintf("exit %d", o.Status), fmt.Sprintf("exit status %d", o.Status)
	case r.Text == "":
		return tool.Result{Text: "[done, with no output]"}
	default:
		return tool.Result{Text: r.Text}
	}
	r.Text = strings.TrimPrefix(r.Text+"\n["+ending+"]", "\n")
	return r
}
