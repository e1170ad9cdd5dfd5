package builtin

import (
	"context"
	"fmt"

	"hearth/engine/permit"
	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/wire"
)

func init() {
	register(tool.Tool{Name: "move_file", Prepare: tool.Typed(moveFile), Params: []tool.Param{
		{Name: "source_path", Type: tool.String, Required: true},
		{Name: "destination_path", Type: tool.String, Required: true},
	}})
}

type moveArgs struct {
	From string `json:"source_path"`
	To   string `json:"destination_path"`
}

func moveFile(ctx context.Context, env tool.Env, args moveArgs) (tool.Action, error) {
	plan, err := workspace.Call(ctx, env.Workspace, wire.PlanMove, wire.MoveArgs{From: args.From, To: args.To})
	if err != nil {
		return tool.Action{Subject: args.From + " to " + args.To}, err
	}
	a, arrival := actionAt(permit.Edit, plan.From), actionAt(permit.Edit, plan.To)
	a.Subject, a.Dir = a.Subject+" to "+arrival.Subject, arrival.Dir
	a.Also = movedAccesses(env, a.Access, arrival.Access, plan.Contents)
	from, to := plan.From.Path, plan.To.Path
	a.Preview = func(context.Context) (tool.Preview, error) { return tool.Preview{Digest: plan.Digest}, nil }
	a.Run = func(ctx context.Context) (tool.Result, error) {
		_, err := workspace.Call(ctx, env.Workspace, wire.Move, wire.MoveArgs{From: from, To: to, Approved: env.Approved})
		return tool.Result{
			Text: fmt.Sprintf("Moved %s to %s.", from, to), Brief: "moved", Path: to, Stamp: env.Seen(from), MovedFrom: from,
		}, err
	}
	return a, nil
}

// movedAccesses returns what a move does besides changing from. It counts as a
// read, since it could otherwise take a file out from under a Read rule. Of a
// folder's contents, only those that a rule has something against are listed.
func movedAccesses(env tool.Env, from, to permit.Access, contents []string) []permit.Access {
	below := func(folder permit.Access, name string) permit.Access {
		return permit.Access{Kind: permit.Edit, Tool: "move_file", Path: folder.Path + "/" + name, Written: folder.Written + "/" + name}
	}
	also := []permit.Access{to, asRead(from)}
	for _, name := range contents {
		was, will := below(from, name), below(to, name)
		for _, a := range []permit.Access{was, will} {
			if env.Guarded(a) {
				also = append(also, a)
			}
		}
		// A rule such as Read(.env) goes along with the file.
		if env.Guarded(asRead(was)) && !env.Hidden(will.Path) {
			also = append(also, asRead(was))
		}
	}
	return also
}
