package checkpoint

import (
	"context"
	"fmt"
	"slices"

	"hearth/workspace/wire"
)

// PrepareRewind returns the error that [Store.Rewind] would refuse with. Otherwise it saves the files, and opens the
// rewind's span, so that a rewind which is interrupted can be undone.
func (s *Store) PrepareRewind(ctx context.Context, workspace string, args wire.RewindArgs) (wire.Checkpoint, error) {
	t, done, err := s.begin(ctx, workspace)
	if err != nil {
		return wire.Checkpoint{}, err
	}
	defer done()
	if _, err := t.planRewind(ctx, args, true); err != nil {
		return wire.Checkpoint{}, err
	}
	return t.save(record{Cause: wire.BeforeRewind, Session: args.Session, Span: args.Span})
}

// Rewind takes back what a session changed in some spans, or with args.All what anyone has since the first.
// It follows [Store.PrepareRewind]. Once it has begun to change files it finishes, whatever becomes of ctx.
func (s *Store) Rewind(
	ctx context.Context,
	workspace string,
	args wire.RewindArgs,
	git Git,
) (wire.RestoreReport, error) {
	t, done, err := s.begin(ctx, workspace)
	if err != nil {
		return wire.RestoreReport{}, err
	}
	defer done()
	p, err := t.planRewind(ctx, args, false)
	if err != nil {
		return wire.RestoreReport{}, err
	}
	before, err := t.saveUnlessSaved(record{Cause: wire.BeforeRewind, Session: args.Session, Span: args.Span})
	if err != nil {
		return wire.RestoreReport{}, err
	}
	by := wire.Author{Kind: wire.BySession, Session: args.Session, Spans: []string{args.Span}}
	return t.carryOut(ctx, p, operation{by: by, before: before, after: wire.AfterRewind, git: git})
}

// saveUnlessSaved is save, unless the span's checkpoint has the files as they still are.
func (t *tracker) saveUnlessSaved(r record) (wire.Checkpoint, error) {
	if err := t.store.objects.storeTree(t.root); err != nil {
		return wire.Checkpoint{}, storeError(err)
	}
	records := t.store.journal.all()
	i, err := t.store.findCheckpoint(records, func(saved *record) bool { return saved.Span == r.Span })
	if err != nil || records[i].Tree != t.root.hash {
		return t.save(r)
	}
	return records[i].checkpoint(), nil
}

func (t *tracker) planRewind(ctx context.Context, args wire.RewindArgs, whole bool) (*plan, error) {
	if err := t.look(ctx, lookOptions{whole: whole, final: true}); err != nil {
		return nil, fmt.Errorf("the files cannot be saved first: %w", err)
	}
	tl, err := t.store.timeline(ctx, t.name, args.Spans)
	switch {
	case err != nil:
		return nil, err
	case tl.replaced:
		return nil, fmt.Errorf(
			"%w; --chat rewinds the conversation alone, and `checkpoints` lists the old files",
			errReplaced,
		)
	case args.All && tl.start == nil:
		return nil, t.store.notKept()
	}
	lineages := tl.lineages()
	var p *plan
	if args.All {
		p, err = t.planAll(ctx, tl, lineages)
	} else if err = t.look(ctx, lookOptions{final: true, cover: contentPaths(lineages)}); err == nil {
		p = t.store.planUndo(t.root, lineages)
	}
	if err != nil {
		return nil, err
	}
	return p, t.check(ctx, p)
}

// planAll takes back everyone's changes to files, and only the session's own commits.
func (t *tracker) planAll(ctx context.Context, tl timeline, lineages []*lineage) (*plan, error) {
	p, err := t.planCheckpoint(ctx, tl, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	for _, s := range tl.steps {
		if s.role != own {
			p.foreign[s.path], p.foreign[s.movedFrom] = true, true
		}
	}
	p.repositories = slices.DeleteFunc(lineages, func(l *lineage) bool { return !l.isRepository() })
	return p, nil
}

// contentPaths returns where the content of some lineages is now, and where it is to go. Both must be covered.
func contentPaths(lineages []*lineage) (paths []string) {
	for _, l := range lineages {
		if slices.ContainsFunc(l.runs(), func(s step) bool { return s.from.kind.leaf() || s.to.kind.leaf() }) {
			paths = append(paths, l.path)
			if origin, opaque := l.origin(); !opaque {
				paths = append(paths, origin)
			}
		}
	}
	return paths
}
