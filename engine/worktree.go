package engine

import (
	"context"
	"fmt"
	"path"
	"strings"

	"hearth/engine/event"
	"hearth/workspace"
	"hearth/workspace/wire"
)

// baseOf returns the workspace that the worktree WS.ID was made from.
func baseOf(worktree string) string { return strings.TrimSuffix(worktree, path.Ext(worktree)) }

// branchOff makes the worktree of a new session, and returns the session's first events.
func (c Client) branchOff(ctx context.Context, id string, created event.Created) ([]event.Data, error) {
	base := created.Workspace
	created.Workspace, created.Branch = base+"."+id, "hearth/"+id
	left, err := workspace.Call(ctx, c.Workspace(base), wire.AddWorktree, wire.WorktreeArgs{Name: created.Workspace, Branch: created.Branch})
	first := []event.Data{created}
	if len(left.Uncommitted.Names) > 0 {
		first = append(first, event.Notice{Text: fmt.Sprintf("the worktree starts from the last commit, without what is uncommitted in %s: %s", base, left.Uncommitted)})
	}
	return first, err
}

// reportBranch tells people what a turn has left in its worktree, and how to get it.
func (t *turn) reportBranch(ctx context.Context, name string) error {
	s, err := reread(ctx, t.workspace, wire.Stand, wire.None{})
	if err != nil {
		return t.notice("cannot tell how the worktree stands: " + err.Error())
	}
	uncommitted := "nothing is uncommitted"
	if len(s.Uncommitted.Names) > 0 {
		uncommitted = "uncommitted, and so not fetched: " + s.Uncommitted.String()
	}
	text := fmt.Sprintf("the worktree %s is on no branch; %s", name, uncommitted)
	if s.Branch != "" {
		text = fmt.Sprintf("branch %s, with %d new commit(s); %s\nfetch it with: %s%s %s", s.Branch, s.Commits, uncommitted, Fetch, name, s.Branch)
	}
	return t.Record(event.Notice{Text: text[:min(len(text), maxRemark)]})
}
