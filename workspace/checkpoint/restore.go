package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hearth/workspace/wire"
)

// Restore makes a workspace, or some paths in it, what a checkpoint holds. It saves the files first. If the workspace
// has been removed, it is made again.
func (s *Store) Restore(ctx context.Context, args wire.RestoreArgs) (report wire.RestoreReport, err error) {
	if err := s.prepare(); err != nil {
		return report, err
	}
	tl, err := s.timelineFrom(ctx, args.ID, args.Workspace)
	if err != nil {
		return report, err
	}
	wanted, err := s.choosePaths(tl.start, args.Paths)
	if err != nil {
		return report, err
	}
	if err := os.Mkdir(filepath.Join(s.workspaces, args.Workspace), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return report, err
	}
	t, done, err := s.begin(ctx, args.Workspace)
	if err != nil {
		return report, err
	}
	defer done()
	if err := t.look(ctx, lookOptions{whole: true, final: true}); err != nil {
		return report, fmt.Errorf("the files cannot be saved first: %w", err)
	}
	// Again, now that the journal has the latest changes, and the collector is held off.
	if tl, err = s.timelineFrom(ctx, args.ID, args.Workspace); err != nil {
		return report, err
	}
	p, err := t.planCheckpoint(ctx, tl, wanted)
	if err != nil {
		return report, err
	}
	if err := t.check(ctx, p); err != nil {
		return report, err
	}
	before, err := t.save(record{Cause: wire.BeforeRestore})
	if err != nil {
		return report, err
	}
	return t.carryOut(ctx, p, operation{by: wire.Author{Kind: wire.ByPerson}, before: before, after: wire.AfterRestore})
}

// timelineFrom returns what has changed in a workspace since a checkpoint.
func (s *Store) timelineFrom(ctx context.Context, id, workspace string) (tl timeline, err error) {
	records := s.journal.all()
	i, err := s.findCheckpoint(records, func(r *record) bool { return r.ID == id })
	if err != nil {
		return tl, errNoCheckpoint(id)
	}
	tl.start = records[i]
	err = s.addRecords(ctx, &tl, workspace, records[i:], nil)
	if tl.replaced {
		tl.steps = nil
	}
	return tl, err
}

// choosePaths returns the test for what is at or below some paths, all of which the checkpoint must hold.
func (s *Store) choosePaths(checkpoint *record, written []string) (func(string) bool, error) {
	var paths []string
	for _, name := range written {
		clean := strings.TrimPrefix(path.Clean(name), "./")
		if clean == "." {
			clean = ""
		} else if !validPath(clean) {
			return nil, fmt.Errorf(
				"%q is not a path within the workspace; give one from its top, such as src/main.go",
				name,
			)
		}
		found, err := s.objects.lookUp(checkpoint.top(), clean)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case found.kind == absent:
			return nil, fmt.Errorf(
				"checkpoint %s has no %q; give a path from the top of the workspace, or try another checkpoint",
				checkpoint.ID,
				name,
			)
		}
		paths = append(paths, clean)
	}
	return func(path string) bool {
		return paths == nil || slices.ContainsFunc(paths, func(dir string) bool { return within(path, dir) })
	}, nil
}

// lookUp returns the entry at a path in a stored tree, or that of a folder on the way which is left out.
func (o *objects) lookUp(e entry, path string) (entry, error) {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if e.kind.leftOut() {
			break
		}
		children, err := o.children(e)
		if err != nil {
			return entry{}, err
		}
		e = children[name]
	}
	return e, nil
}

// planCheckpoint plans to make the wanted paths what they were at the start of a timeline.
func (t *tracker) planCheckpoint(ctx context.Context, tl timeline, wanted func(string) bool) (*plan, error) {
	tl.steps = slices.Clone(tl.steps)
	for i := range tl.steps {
		tl.steps[i].role = own
	}
	lineages := tl.lineages()
	// What the checkpoint holds must be covered, even if it has come to be ignored.
	var hidden []string
	t.store.objects.loadTree("", tl.start.top()).walk("", func(path string, n *node) {
		if n.covered() && wanted(path) && t.root.hides(path) {
			hidden = append(hidden, path)
		}
	})
	if err := t.look(ctx, lookOptions{final: true, cover: hidden}); err != nil {
		return nil, err
	}
	p, err := t.store.planExact(ctx, t.root, tl.start.top(), lineages, wanted)
	if err != nil {
		return nil, err
	}
	if tl.start.Cause == wire.BeforeRemoval {
		p.passOverLeftOut()
	}
	return p, nil
}

// passOverLeftOut takes out of the plan what its checkpoint has no copy of, where nobody expects one.
func (p *plan) passOverLeftOut() {
	for path, e := range p.entries {
		if e.kind == ignored || e.kind == repository {
			delete(p.entries, path)
		}
	}
}
