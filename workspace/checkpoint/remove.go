package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"hearth/workspace/disk"
	"hearth/workspace/wire"
)

// Remove saves a workspace, with the files that git ignores, and then has remove delete it. It returns the checkpoint.
//
// Without force the caller has found that its repositories hold nothing of their own, so they are not saved, and if
// any other file cannot be, the workspace stays. With force it goes in any case. Problem says what could not be saved.
func (s *Store) Remove(
	ctx context.Context,
	workspace string,
	force bool,
	remove func() error,
) (r wire.Removal, err error) {
	t, done, err := s.begin(ctx, workspace)
	if err == nil {
		defer done()
		r.Checkpoint, err = t.saveForRemoval(ctx, force)
	}
	if err != nil {
		r.Problem = err.Error()
	}
	if ctx.Err() != nil || err != nil && !force {
		return r, context.Cause(ctx)
	}
	if err := remove(); err != nil {
		return r, err
	}
	if t != nil {
		_ = t.forget() // on a full disk, the next workspace of this name is told apart by its folder
	}
	return r, nil
}

// saveForRemoval may return both a checkpoint, and an error that names what that lacks.
func (t *tracker) saveForRemoval(ctx context.Context, force bool) (saved wire.Checkpoint, err error) {
	_ = t.look(ctx, lookOptions{final: true}) // this is only for the last changes' authors, and for the stamps
	attempts := []coverage{coverAllFiles}
	if force {
		attempts = []coverage{coverAll, coverAllFiles, coverUsual}
	}
	var root *node
	var lacks error
	for _, coverage := range attempts {
		if root, err = t.scanAll(ctx, coverage); !errors.As(err, new(tooLargeError)) {
			break
		}
		lacks = errors.New(
			"it has only some of the files, since all are over the limit of " + disk.Size(t.store.limits.workspace),
		)
	}
	if err != nil {
		return saved, err
	}
	var missed wire.RestoreReport
	listLeftOut(root, &missed)
	if len(missed.TooLarge.Names) > 0 {
		lacks = errors.Join(
			lacks,
			fmt.Errorf("files over %s cannot be saved: %s", disk.Size(maxObject), missed.TooLarge),
		)
	}
	if len(missed.Unreadable.Names) > 0 {
		lacks = errors.Join(lacks, fmt.Errorf("some files cannot be read: %s", missed.Unreadable))
	}
	if lacks != nil && !force || root.total.entries == 0 {
		return saved, lacks
	}
	saved, err = t.checkpointOf(
		root,
		record{Cause: wire.BeforeRemoval, KeptUntil: t.store.now().Add(keepRemoved).UTC()},
	)
	if err != nil {
		return saved, err
	}
	if err := t.store.sync(); err != nil {
		return wire.Checkpoint{}, err
	}
	return saved, lacks
}

func (t *tracker) scanAll(ctx context.Context, c coverage) (*node, error) {
	top, err := os.OpenFile(t.dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	sc := &scan{objects: t.store.objects, limits: t.store.limits, top: top, coverage: c, started: time.Now()}
	sc.limits.file = max(sc.limits.file, min(maxObject, 16*sc.limits.file))
	root, err := sc.run(ctx, t.root, &target{whole: true})
	if err != nil || !root.child(gitName).value().kind.leaf() {
		return root, err
	}
	// A worktree's .git only points into another workspace, which is about to forget it.
	without := &node{entry: entry{kind: folder}, total: root.total}
	without.children = slices.DeleteFunc(slices.Clone(root.children), func(n *node) bool { return n.name == gitName })
	return without, nil
}
