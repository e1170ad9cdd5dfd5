package builtin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/wire"
)

func init() {
	where := tool.Param{Name: "path", Type: tool.String, Description: "Default: the workspace"}
	pattern := tool.Param{Name: "pattern", Type: tool.String, Required: true}
	register(tool.Tool{Name: "ls", ReadOnly: true, Prepare: tool.Typed(ls), Params: []tool.Param{where}})
	register(tool.Tool{Name: "glob", ReadOnly: true, Prepare: tool.Typed(glob), Params: []tool.Param{pattern, where}})
	register(tool.Tool{Name: "grep", ReadOnly: true, Prepare: tool.Typed(grep), Params: []tool.Param{
		pattern, where,
		{Name: "glob", Type: tool.String, Description: "Search only files that match"},
		{Name: "context", Type: tool.Integer, Description: "Lines to show around each match"},
		{Name: "ignore_case", Type: tool.Boolean},
	}})
}

type searchArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	Context    int    `json:"context"`
	IgnoreCase bool   `json:"ignore_case"`
}

func ls(ctx context.Context, env tool.Env, args searchArgs) (tool.Action, error) {
	a, err := locate(ctx, env, permit.Read, args.Path)
	call := wire.PathArgs{Path: a.Access.Path}
	a.Run = func(ctx context.Context) (tool.Result, error) {
		l, err := workspace.Call(ctx, env.Workspace, wire.List, call)
		return listing(l, "entry", "entries"), err
	}
	return a, err
}

func glob(ctx context.Context, env tool.Env, args searchArgs) (tool.Action, error) {
	a, err := locateSearch(ctx, env, args)
	call := wire.GlobArgs{Pattern: args.Pattern, Path: a.Access.Path}
	a.Run = func(ctx context.Context) (tool.Result, error) {
		l, err := workspace.Call(ctx, env.Workspace, wire.Glob, call)
		return listing(l, "file", "files"), err
	}
	return a, err
}

func grep(ctx context.Context, env tool.Env, args searchArgs) (tool.Action, error) {
	a, err := locateSearch(ctx, env, args)
	call := wire.GrepArgs{Pattern: args.Pattern, Path: a.Access.Path, Glob: args.Glob, Context: args.Context, IgnoreCase: args.IgnoreCase}
	a.Run = func(ctx context.Context) (tool.Result, error) {
		m, err := workspace.Call(ctx, env.Workspace, wire.Grep, call)
		m.Files = slices.DeleteFunc(m.Files, func(f wire.FileMatches) bool { return env.Hidden(f.Path) })
		return matches(m), err
	}
	return a, err
}

func locateSearch(ctx context.Context, env tool.Env, args searchArgs) (tool.Action, error) {
	a, err := locate(ctx, env, permit.Read, args.Path)
	a.Subject = strings.TrimSuffix(args.Pattern+" in "+a.Subject, " in .")
	return a, err
}

func listing(l wire.Listing, one, many string) tool.Result {
	r := tool.Result{Text: strings.Join(l.Names, "\n"), Brief: count(len(l.Names)+l.Omitted, one, many)}
	switch {
	case len(l.Names) == 0:
		r.Text = "[no " + many + "]"
	case l.Omitted > 0:
		r.Text += fmt.Sprintf("\n[%d more: the limit is %d; use a narrower glob]", l.Omitted, len(l.Names))
	}
	return r
}

func matches(m wire.Matches) tool.Result {
	var out strings.Builder
	found := 0
	for _, f := range m.Files {
		for _, line := range f.Lines {
			separator := "-"
			if line.Match {
				separator = ":"
				found++
			}
			fmt.Fprintf(&out, "%s%s%d%s%s\n", f.Path, separator, line.Number, separator, line.Text)
		}
	}
	switch {
	case m.Truncated:
		out.WriteString("[more matches: the limit on results was reached; narrow the pattern, path or glob]\n")
	case found == 0:
		out.WriteString("[no matches]\n")
	}
	if len(m.TooLarge) > 0 {
		fmt.Fprintf(&out, "[too large for this tool, so search with a command: %s]\n", strings.Join(m.TooLarge, ", "))
	}
	return tool.Result{Text: out.String(), Brief: count(found, "match", "matches")}
}
