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
	register(tool.Tool{Name: "write_file", Prepare: tool.Typed(writeFile), Params: []tool.Param{
		{Name: "path", Type: tool.String, Required: true},
		{Name: "content", Type: tool.String, Required: true},
	}})
	register(tool.Tool{Name: "edit_file", Prepare: tool.Typed(editFile), Params: []tool.Param{
		{Name: "path", Type: tool.String, Required: true},
		{Name: "old_string", Type: tool.String, Required: true},
		{Name: "new_string", Type: tool.String, Required: true},
		{Name: "replace_all", Type: tool.Boolean, Description: "Replace every match"},
	}})
}

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

type editArgs struct {
	Path string `json:"path"`
	Old  string `json:"old_string"`
	New  string `json:"new_string"`
	All  bool   `json:"replace_all"`
}

func writeFile(ctx context.Context, env tool.Env, args writeArgs) (tool.Action, error) {
	return change(ctx, env, args.Path, func(ctx context.Context, file string, dryRun bool) (wire.Change, error) {
		return workspace.Call(ctx, env.Workspace, wire.Write, wire.WriteArgs{Path: file, Content: args.Content, Seen: env.Seen(file), DryRun: dryRun})
	})
}

func editFile(ctx context.Context, env tool.Env, args editArgs) (tool.Action, error) {
	return change(ctx, env, args.Path, func(ctx context.Context, file string, dryRun bool) (wire.Change, error) {
		return workspace.Call(ctx, env.Workspace, wire.Edit, wire.EditArgs{Path: file, Old: args.Old, New: args.New, All: args.All, Seen: env.Seen(file), DryRun: dryRun})
	})
}

func change(ctx context.Context, env tool.Env, name string, apply func(ctx context.Context, file string, dryRun bool) (wire.Change, error)) (tool.Action, error) {
	a, err := locate(ctx, env, permit.Edit, name)
	file := a.Access.Path
	a.Preview = func(ctx context.Context) (string, error) {
		c, err := apply(ctx, file, true)
		return c.Diff, err
	}
	a.Run = func(ctx context.Context) (tool.Result, error) {
		c, err := apply(ctx, file, false)
		brief := fmt.Sprintf("+%d −%d", strings.Count(c.Diff, "\n+"), strings.Count(c.Diff, "\n-"))
		return tool.Result{Text: report(file, c), Brief: brief, Diff: c.Diff, Path: file, Stamp: c.Stamp}, err
	}
	return a, err
}

// report confirms a change. It does not repeat the text that the model has just written.
func report(file string, c wire.Change) string {
	switch {
	case c.Created:
		return "Created " + file + "."
	case c.Replaced > 0:
		return "Made " + count(c.Replaced, "replacement", "replacements") + " in " + file + "."
	}
	return "Replaced the content of " + file + "."
}
