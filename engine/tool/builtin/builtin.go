// Package builtin registers the tools that come with Hearth. Each runs in the
// user's worker; what is here is how it is described, permitted and reported.
package builtin

import (
	"context"
	"embed"
	"fmt"
	"path"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/wire"
)

//go:embed *.md
var descriptions embed.FS

// register adds a tool, described by the Markdown file of its name.
func register(t tool.Tool) {
	description, err := descriptions.ReadFile(t.Name + ".md")
	if err != nil {
		panic(err)
	}
	t.Description = strings.TrimSpace(string(description))
	tool.Register(t)
}

// locate starts an action on a path, resolved so that rules see what a link leads to.
func locate(ctx context.Context, env tool.Env, kind permit.Kind, name string) (tool.Action, error) {
	l, err := workspace.Call(ctx, env.Workspace, wire.Resolve, wire.PathArgs{Path: name})
	return actionAt(kind, l), err
}

func actionAt(kind permit.Kind, l wire.Location) tool.Action {
	a := tool.Action{Subject: l.Written, Access: permit.Access{Kind: kind, Path: l.Path, Written: l.Written, Outside: !l.Inside, Saved: l.Saved}}
	if l.Path != l.Written {
		a.Subject += " → " + l.Path
	}
	switch {
	case l.Inside && l.IsDir:
		a.Dir = l.Path
	case l.Inside:
		a.Dir = path.Dir(l.Path)
	}
	return a
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
