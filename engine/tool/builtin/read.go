package builtin

import (
	"context"
	"fmt"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/wire"
)

func init() {
	register(tool.Tool{Name: "read_file", ReadOnly: true, Prepare: tool.Typed(readFile), Params: []tool.Param{
		{Name: "path", Type: tool.String, Required: true},
		{Name: "offset", Type: tool.Integer, Description: "First line, from 1"},
		{Name: "limit", Type: tool.Integer, Description: "Number of lines"},
	}})
}

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func readFile(ctx context.Context, env tool.Env, args readArgs) (tool.Action, error) {
	a, err := locate(ctx, env, permit.Read, args.Path)
	file := a.Access.Path
	a.Run = func(ctx context.Context) (tool.Result, error) {
		x, err := workspace.Call(ctx, env.Workspace, wire.Read, wire.ReadArgs{Path: file, Offset: args.Offset, Limit: args.Limit})
		return tool.Result{Text: numbered(x), Brief: count(len(x.Lines), "line", "lines"), Path: file, Stamp: x.Stamp}, err
	}
	return a, err
}

func numbered(x wire.Excerpt) string {
	if len(x.Lines) == 0 {
		return "[the file is empty]"
	}
	var out strings.Builder
	for i, line := range x.Lines {
		fmt.Fprintf(&out, "%d\t%s\n", x.First+i, line)
	}
	next := x.First + len(x.Lines)
	switch {
	case x.More && x.Total > 0:
		fmt.Fprintf(&out, "[%d lines in all; go on with offset %d]\n", x.Total, next)
	case x.More:
		fmt.Fprintf(&out, "[the file is very large; go on with offset %d, or search it with a command]\n", next)
	}
	if !strings.HasPrefix(x.Encoding, "UTF-8") {
		fmt.Fprintf(&out, "[stored as %s]\n", x.Encoding)
	}
	return out.String()
}
