package checkpoint

import (
	"context"
	"fmt"
	"os"
	"slices"

	"hearth/workspace/wire"
)

// Restore makes a workspace what a checkpoint holds, as far as it can without
// destroying anything that args.Now does not hold. Once it has begun to change
// files it finishes, whatever becomes of ctx.
func (s *Store) Restore(ctx context.Context, workspace string, args wire.RestoreArgs) (wire.Restoration, error) {
	m, done, err := s.begin(ctx, workspace)
	if err != nil {
		return wire.Restoration{}, err
	}
	defer done()
	plan, err := s.plan(ctx, args)
	if err != nil {
		return wire.Restoration{}, fmt.Errorf("no file was changed: %w", err)
	}
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return wire.Restoration{}, err
	}
	defer root.Close()
	r := &restorer{Store: s, foreign: s.foreign(ctx, args)}
	if err := ctx.Err(); err != nil {
		return wire.Restoration{}, err
	}
	if err := r.restoreTop(root, plan); err != nil {
		return wire.Restoration{}, err
	}
	slices.Sort(r.result.Changed.Names)
	slices.Sort(r.result.Foreign.Names)
	slices.Sort(r.result.Blocked.Names)
	s.cover(m, plan.to)
	if r.result.Checkpoint, err = s.snapshot(context.WithoutCancel(ctx), m); err != nil {
		err = fmt.Errorf("the files were restored, but no checkpoint could be taken afterwards: %w", err)
	}
	return r.result, err
}

// plan returns what is to change, having checked the stored copy of all that
// will be written, and of all that will be destroyed.
func (s *Store) plan(ctx context.Context, args wire.RestoreArgs) (*difference, error) {
	plan, err := s.between(ctx, wire.Span{Before: args.Now, After: args.Tree})
	if err != nil {
		return nil, err
	}
	for d := range plan.all {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for _, e := range []entry{d.from, d.to} {
			if _, err := s.content(d.path, e); err != nil {
				return nil, err
			}
		}
	}
	return plan, s.objects.sync()
}

func (s *Store) between(ctx context.Context, span wire.Span) (*difference, error) {
	before, err := s.find(span.Before)
	if err != nil {
		return nil, err
	}
	after, err := s.find(span.After)
	if err != nil {
		return nil, err
	}
	return s.objects.compare(ctx, before, after)
}

// content returns a file's bytes or a link's target, and nothing for another kind.
func (s *Store) content(path string, e entry) ([]byte, error) {
	if !e.kind.leaf() {
		return nil, nil
	}
	content, err := s.objects.read(e.hash)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}

// foreign returns the paths that changed outside the spans. The work of a span
// that is no longer kept counts as foreign, which errs on the side of a warning.
func (s *Store) foreign(ctx context.Context, args wire.RestoreArgs) map[string]bool {
	paths, last := map[string]bool{}, args.Tree
	for _, span := range append(slices.Clone(args.Spans), wire.Span{Before: args.Now, After: args.Now}) {
		if _, err := s.find(span.After); err != nil {
			continue
		}
		gap, err := s.between(ctx, wire.Span{Before: last, After: span.Before})
		if err != nil {
			continue
		}
		for d := range gap.all {
			if d.itself() {
				paths[d.path] = true
			}
		}
		last = span.After
	}
	return paths
}
