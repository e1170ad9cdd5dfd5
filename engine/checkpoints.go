package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"hearth/engine/history"
	"hearth/engine/state"
	"hearth/workspace"
	"hearth/workspace/wire"
)

func (e *Engine) timeline(ctx context.Context, id string) (history.Timeline, error) {
	return history.Read(e.opts.Store.Some(ctx, id, history.Events...))
}

func (e *Engine) filesOf(s state.Summary) history.Files {
	return history.Files{Workspace: e.Client(s.User).Workspace(s.Workspace), Session: s.ID}
}

// Diff writes a patch of all that a session has changed or, unless turn is zero, one of its turns.
func (c Client) Diff(ctx context.Context, id string, turn int, to io.Writer) error {
	summary, err := c.reach(ctx, id, comparing)
	if err != nil {
		return err
	}
	timeline, err := c.engine.timeline(ctx, summary.ID)
	if err != nil {
		return err
	}
	spans, err := timeline.OfTurn(turn)
	if err != nil {
		return err
	}
	if err := spans.Recorded(); err != nil {
		return err
	}
	return c.engine.filesOf(summary).Patch(ctx, spans, to)
}

// Checkpoints lists the saved states of one of the user's workspaces or, if in is empty, of all. The newest is first.
func (c Client) Checkpoints(ctx context.Context, in string) ([]wire.Checkpoint, error) {
	all, err := workspace.CallRetrying(ctx, c.Machine(), wire.Checkpoints, wire.None{})
	if err != nil {
		return nil, err
	}
	if err := c.describeCheckpoints(ctx, all); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(k wire.Checkpoint) bool { return in != "" && k.Workspace != in }), nil
}

// describeCheckpoints fills in, from the sessions' logs, what format 1 of the store did not record.
func (c Client) describeCheckpoints(ctx context.Context, all []wire.Checkpoint) error {
	undescribed := map[string]*wire.Checkpoint{}
	for i, k := range all {
		if k.Cause == "" {
			undescribed[k.Tree] = &all[i]
		}
	}
	if len(undescribed) == 0 {
		return nil
	}
	sessions, err := c.Sessions(ctx)
	if err != nil {
		return err
	}
	for _, s := range sessions {
		if s.User != c.user {
			continue
		}
		timeline, _ := c.engine.timeline(ctx, s.ID) // a damaged log must not hide the checkpoints
		for tree, cause := range timeline.Causes() {
			if k := undescribed[tree]; k != nil && k.Cause != wire.BeforeRewind {
				k.Cause, k.Session, k.Workspace = cause, s.ID, s.Workspace
			}
		}
	}
	return ctx.Err()
}

// Checkpoint returns the one whose ID starts with some letters.
func (c Client) Checkpoint(ctx context.Context, id string) (wire.Checkpoint, error) {
	all, err := c.Checkpoints(ctx, "")
	found := slices.DeleteFunc(
		all,
		func(k wire.Checkpoint) bool { return !strings.HasPrefix(k.ID, strings.ToLower(id)) },
	)
	switch {
	case err != nil:
		return wire.Checkpoint{}, err
	case len(found) == 0 || id == "":
		return wire.Checkpoint{}, fmt.Errorf("you have no checkpoint %.40q; list yours with `%s checkpoints`", id, SSH)
	case len(found) > 1:
		return wire.Checkpoint{}, fmt.Errorf("%q could be %s or %s; give more of the ID", id, found[0].ID, found[1].ID)
	}
	return found[0], nil
}

// RestoreCheckpoint makes a workspace, or some paths in it, what a checkpoint holds. It saves the files first.
// If into is empty, the workspace is the checkpoint's own.
func (c Client) RestoreCheckpoint(
	ctx context.Context,
	k wire.Checkpoint,
	into string,
	paths []string,
) (wire.RestoreReport, error) {
	if into = cmp.Or(into, k.Workspace); into == "" {
		return wire.RestoreReport{}, fmt.Errorf(
			"it is not known which workspace checkpoint %s is of; name one with -w",
			k.ID,
		)
	}
	if err := c.aloneIn(ctx, into); err != nil {
		return wire.RestoreReport{}, err
	}
	ctx = context.WithoutCancel(ctx) // half a restore is worse than none
	return workspace.CallSlow(ctx, c.Machine(), wire.Restore, wire.RestoreArgs{ID: k.ID, Workspace: into, Paths: paths})
}

// DropCheckpoint lets a checkpoint go before its time.
func (c Client) DropCheckpoint(ctx context.Context, k wire.Checkpoint) error {
	_, err := workspace.CallSlow(ctx, c.Machine(), wire.DropCheckpoint, wire.NameArgs{Name: k.ID})
	return err
}
