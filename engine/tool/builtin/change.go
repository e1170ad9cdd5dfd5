package builtin

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/wire"
)

func init() {
	path := tool.Param{Name: "path", Type: tool.String, Required: true}
	encoding := tool.Param{Name: "encoding", Type: tool.String}
	replacement := []tool.Param{
		{Name: "old_string", Type: tool.String, Required: true},
		{Name: "new_string", Type: tool.String, Required: true},
		{Name: "replace_all", Type: tool.Boolean},
	}
	register(tool.Tool{Name: "write_file", Prepare: tool.Typed(writeFile), Params: []tool.Param{
		path, {Name: "content", Type: tool.String, Required: true}, encoding,
	}})
	register(tool.Tool{Name: "edit_file", Prepare: tool.Typed(editFile), Params: slices.Concat(
		[]tool.Param{path}, replacement, []tool.Param{encoding},
	)})
	register(tool.Tool{Name: "multi_edit", Prepare: tool.Typed(multiEdit), Params: []tool.Param{
		path, {Name: "edits", Type: tool.Array, Required: true, Fields: replacement},
	}})
	register(tool.Tool{Name: "delete_range", Prepare: tool.Typed(deleteRange), Params: []tool.Param{
		path,
		{Name: "start_anchor", Type: tool.String, Required: true},
		{Name: "end_anchor", Type: tool.String, Required: true},
		{Name: "inclusive", Type: tool.Boolean, Description: "Default true; false keeps both anchor lines"},
	}})
}

type writeArgs struct {
	Path     string `json:"path"`
	Content  string `json:"content"`
	Encoding string `json:"encoding"`
}

type replacementArgs struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	All bool   `json:"replace_all"`
}

type editArgs struct {
	Path     string `json:"path"`
	Encoding string `json:"encoding"`
	replacementArgs
}

type multiEditArgs struct {
	Path  string            `json:"path"`
	Edits []replacementArgs `json:"edits"`
}

type deleteRangeArgs struct {
	Path      string `json:"path"`
	Start     string `json:"start_anchor"`
	End       string `json:"end_anchor"`
	Inclusive *bool  `json:"inclusive"`
}

// byteEscape matches how read_file shows a byte that is not text.
var byteEscape = regexp.MustCompile(`\\x[89a-f][0-9a-f]`)

func writeFile(ctx context.Context, env tool.Env, args writeArgs) (tool.Action, error) {
	apply := func(ctx context.Context, file string, dryRun bool) (wire.Change, error) {
		return workspace.Call(ctx, env.Workspace, wire.Write, wire.WriteArgs{
			Path: file, Content: args.Content, Seen: env.Seen(file), DryRun: dryRun, Approved: env.Approved,
			Encoding: encodingChoice(env, file, args.Encoding),
		})
	}
	a, err := reportedChange(ctx, env, args.Path, apply, func(file string, c wire.Change) string {
		text := confirmChange(file, c)
		// The worker refuses the escapes of this file's own bytes, but these may have been copied from another.
		if escape := byteEscape.FindString(args.Content); escape != "" {
			text += " " + escape + " and its like were written as text, not as bytes."
		}
		return text
	})
	a.Also = nil // it tells the model nothing of what was there
	return rememberEncoding(a, args.Encoding), err
}

func editFile(ctx context.Context, env tool.Env, args editArgs) (tool.Action, error) {
	a, err := change(ctx, env, args.Path, func(ctx context.Context, file string, dryRun bool) (wire.Change, error) {
		return workspace.Call(ctx, env.Workspace, wire.Edit, wire.EditArgs{
			Path: file, Old: args.Old, New: args.New, All: args.All, Seen: env.Seen(file), DryRun: dryRun,
			Approved: env.Approved, Encoding: encodingChoice(env, file, args.Encoding),
		})
	})
	return rememberEncoding(a, args.Encoding), err
}

func multiEdit(ctx context.Context, env tool.Env, args multiEditArgs) (tool.Action, error) {
	var edits []wire.Replacement
	for _, e := range args.Edits {
		edits = append(edits, wire.Replacement(e))
	}
	return change(ctx, env, args.Path, func(ctx context.Context, file string, dryRun bool) (wire.Change, error) {
		return workspace.Call(ctx, env.Workspace, wire.MultiEdit, wire.MultiEditArgs{Target: editTarget(env, file, dryRun), Edits: edits})
	})
}

func deleteRange(ctx context.Context, env tool.Env, args deleteRangeArgs) (tool.Action, error) {
	apply := func(ctx context.Context, file string, dryRun bool) (wire.Change, error) {
		return workspace.Call(ctx, env.Workspace, wire.DeleteRange, wire.DeleteRangeArgs{
			Target: editTarget(env, file, dryRun), Start: args.Start, End: args.End, Inclusive: args.Inclusive == nil || *args.Inclusive,
		})
	}
	return reportedChange(ctx, env, args.Path, apply, func(file string, c wire.Change) string {
		return fmt.Sprintf("Deleted %s of %s:\n%s", placeText(c.Deleted), file, c.Quote)
	})
}

func editTarget(env tool.Env, file string, dryRun bool) wire.Target {
	return wire.Target{
		Path: file, Seen: env.Seen(file), DryRun: dryRun, Approved: env.Approved, Encoding: encodingChoice(env, file, ""),
	}
}

// A changer changes a file, or says what it would change.
type changer func(ctx context.Context, file string, dryRun bool) (wire.Change, error)

// change returns the action that changes one file.
func change(ctx context.Context, env tool.Env, name string, apply changer) (tool.Action, error) {
	return reportedChange(ctx, env, name, apply, confirmChange)
}

// reportedChange is change with its own words for the model.
func reportedChange(ctx context.Context, env tool.Env, name string, apply changer, report func(file string, c wire.Change) string) (tool.Action, error) {
	a, err := locate(ctx, env, permit.Edit, name)
	file := a.Access.Path
	// An edit's errors quote the file, so a rule against reading it holds too.
	if read := asRead(a.Access); env.Guarded(read) {
		a.Also = []permit.Access{read}
	}
	a.Preview = func(ctx context.Context) (tool.Preview, error) {
		c, err := apply(ctx, file, true)
		return tool.Preview{Diff: c.Diff, Digest: c.Digest}, err
	}
	a.Run = func(ctx context.Context) (tool.Result, error) {
		c, err := apply(ctx, file, false)
		return tool.Result{Text: report(file, c), Brief: fmt.Sprintf("+%d −%d", c.Added, c.Removed), Diff: c.Diff, Path: file, Stamp: c.Stamp}, err
	}
	return a, err
}

// asRead returns the access of reading the same path.
func asRead(a permit.Access) permit.Access {
	a.Kind, a.Tool = permit.Read, "read_file"
	return a
}

// confirmChange says where a file changed. It does not repeat the text that the model has just written.
func confirmChange(file string, c wire.Change) string {
	var places []string
	for _, p := range c.Places {
		places = append(places, placeText(p))
	}
	if c.MorePlaces > 0 {
		places = append(places, fmt.Sprintf("%d more", c.MorePlaces))
	}
	switch where := strings.Join(places, ", "); {
	case c.Created:
		return "Created " + file + "."
	case where == "":
		return "The text of " + file + " is the same as before."
	case c.Replaced > 0:
		return "Made " + count(c.Replaced, "replacement", "replacements") + " in " + file + ": " + where + "."
	default:
		return "Changed " + file + ": " + where + "."
	}
}

func placeText(p wire.Place) string {
	switch {
	case p.Lines > 1:
		return fmt.Sprintf("lines %d-%d", p.First, p.First+p.Lines-1)
	case p.Lines == 1:
		return fmt.Sprintf("line %d", p.First)
	case p.First > 1:
		return fmt.Sprintf("a removal after line %d", p.First-1)
	}
	return "a removal at the top"
}
