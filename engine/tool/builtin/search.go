package builtin

import (
	"context"
	"fmt"
	"path"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/wire"
)

const (
	maxGrepPages = 5000
	maxTooLarge  = 10 // files that a search names as such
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
	start := a.Access
	// Results have their real paths, but a rule may know a file by the link that was searched.
	hidden := func(file string) bool {
		below, ok := strings.CutPrefix(file, start.Path)
		if start.Path == "." {
			below, ok = file, true
		}
		return env.Hidden(file) || ok && start.Written != start.Path && env.Hidden(path.Join(start.Written, below))
	}
	a.Run = func(ctx context.Context) (tool.Result, error) {
		if hidden(start.Path) {
			return tool.Result{}, fmt.Errorf("a permission rule keeps %s out of searches; try read_file, or do without it", start.Written)
		}
		return grepPages(ctx, env.Workspace, call, hidden)
	}
	return a, err
}

// grepPages reads on past hidden files, so that they leave no trace in the result.
func grepPages(ctx context.Context, w workspace.Workspace, call wire.GrepArgs, hidden func(string) bool) (tool.Result, error) {
	var report grepReport
	for range maxGrepPages {
		page, err := workspace.Call(ctx, w, wire.Grep, call)
		if err != nil {
			return tool.Result{}, err
		}
		for _, f := range page.Files {
			if !report.full && !hidden(f.Path) {
				report.add(f)
			}
		}
		if call.After = page.Next; report.full || len(page.Next) == 0 {
			return report.result(), nil
		}
	}
	return tool.Result{}, fmt.Errorf("the search ran past its limit of %d pages; narrow the path or glob", maxGrepPages)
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

// A grepReport is what the model is shown of a search.
type grepReport struct {
	text                  strings.Builder
	lines, bytes, matches int
	full                  bool // a line has been left out
	tooLarge              []string
}

func (r *grepReport) add(f wire.FileMatches) {
	if f.TooLarge && len(r.tooLarge) < maxTooLarge {
		r.tooLarge = append(r.tooLarge, f.Path)
	}
	for _, line := range f.Lines {
		if r.full = r.lines == wire.MaxMatchLines || r.bytes >= wire.MaxMatchBytes; r.full {
			return
		}
		separator := "-"
		if line.Match {
			separator = ":"
			r.matches++
		}
		fmt.Fprintf(&r.text, "%s%s%d%s%s\n", f.Path, separator, line.Number, separator, line.Text)
		r.lines, r.bytes = r.lines+1, r.bytes+len(f.Path)+len(line.Text)
	}
}

func (r *grepReport) result() tool.Result {
	text := r.text.String()
	switch {
	case r.full:
		text += fmt.Sprintf("[more matches: the limit is %d lines or %d KB; narrow the pattern, path or glob]\n", wire.MaxMatchLines, wire.MaxMatchBytes>>10)
	case r.matches == 0:
		text += "[no matches]\n"
	}
	if len(r.tooLarge) > 0 {
		text += fmt.Sprintf("[too large for this tool, so search with a command: %s]\n", strings.Join(r.tooLarge, ", "))
	}
	return tool.Result{Text: text, Brief: count(r.matches, "match", "matches")}
}
