package engine

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"hearth/engine/event"
	"hearth/engine/state"
	"hearth/workspace"
	"hearth/workspace/wire"
)

// baseOf returns the workspace that the worktree WS.ID was made from.
func baseOf(worktree string) string { return strings.TrimSuffix(worktree, path.Ext(worktree)) }

// branchOff makes the worktree of a new session, moves the session there, and returns what people should know of it.
func (c Client) branchOff(ctx context.Context, id string, created *event.Created) (notices []string, err error) {
	base := created.Workspace
	created.Workspace, created.Branch = base+"."+id, "hearth/"+id
	left, err := workspace.Call(ctx, c.Workspace(base), wire.AddWorktree, wire.WorktreeArgs{Name: created.Workspace, Branch: created.Branch})
	if len(left.Uncommitted.Names) > 0 {
		notices = append(notices, fmt.Sprintf("the worktree starts from the last commit, without what is uncommitted in %s: %.1000s", base, left.Uncommitted))
	}
	return notices, err
}

// reportBranch tells people what a turn has left in its worktree, and how to get it.
func (t *turn) reportBranch(ctx context.Context, st state.State) error {
	s, err := workspace.CallRetrying(ctx, t.workspace, wire.Stand, wire.None{})
	if err != nil {
		return t.notice("cannot tell how the worktree stands: " + err.Error())
	}
	commits, uncommitted := fmt.Sprintf("%d new commits", s.Commits), "nothing is uncommitted"
	if s.Commits == 1 {
		commits = "1 new commit"
	}
	if len(s.Uncommitted.Names) > 0 {
		uncommitted = fmt.Sprintf("uncommitted, and so not fetched: %.1000s", s.Uncommitted)
	}
	// The agent may have left the branch. No name of its choosing goes into a line that a person will run.
	where, source := "branch "+st.Branch, st.Branch
	if s.Branch != st.Branch {
		where, source = fmt.Sprintf("the worktree has left its branch for %.100q", cmp.Or(s.Branch, "a detached HEAD")), "HEAD"
	}
	return t.Record(event.Notice{Text: fmt.Sprintf("%s, with %s; %s\nfetch it with: %s%s %s:%s", where, commits, uncommitted, Fetch, st.Workspace, source, st.Branch)})
}
