package builtin

import (
	"context"
	"fmt"

	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/wire"
)

func init() {
	register(tool.Tool{Name: "notebook_edit", Prepare: tool.Typed(notebookEdit), Params: []tool.Param{
		{Name: "path", Type: tool.String, Required: true},
		{Name: "edit_mode", Type: tool.String, Required: true, Enum: []string{"replace", "insert", "delete"}},
		{Name: "cell_id", Type: tool.String},
		{Name: "cell_number", Type: tool.Integer},
		{Name: "cell_type", Type: tool.String, Enum: []string{"code", "markdown", "raw"}},
		{Name: "new_source", Type: tool.String},
	}})
}

type notebookArgs struct {
	Path   string        `json:"path"`
	Mode   wire.CellMode `json:"edit_mode"`
	ID     string        `json:"cell_id"`
	Number *int          `json:"cell_number"`
	Type   string        `json:"cell_type"`
	Source *string       `json:"new_source"`
}

func notebookEdit(ctx context.Context, env tool.Env, args notebookArgs) (tool.Action, error) {
	edit := wire.CellEdit{Mode: args.Mode, ID: args.ID, Number: args.Number, Type: args.Type, Source: args.Source}
	apply := func(ctx context.Context, file string, dryRun bool) (wire.Change, error) {
		return workspace.Call(ctx, env.Workspace, wire.EditCell, wire.EditCellArgs{Target: editTarget(env, file, dryRun), CellEdit: edit})
	}
	return reportedChange(ctx, env, args.Path, apply, func(file string, c wire.Change) string {
		cell := fmt.Sprintf("cell %d", c.Cell)
		if c.CellID != "" {
			cell += fmt.Sprintf(" (id %.64s)", c.CellID)
		}
		switch args.Mode {
		case wire.InsertCell:
			return "Inserted " + cell + " in " + file + "; any later cell's number is now one higher."
		case wire.DeleteCell:
			return "Deleted " + cell + " of " + file + "; any later cell's number is now one lower."
		default:
			return "Replaced " + cell + " of " + file + "."
		}
	})
}
