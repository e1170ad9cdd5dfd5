package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"hearth/workspace/wire"
)

// Patch writes, for git apply, what a session changed in some spans. It begins with a comment, which git passes
// over, for each change that it does not show.
//
// It goes at its reader's pace, so it does not hold the collector off: if a checkpoint is dropped meanwhile, it fails.
func (s *Store) Patch(ctx context.Context, workspace string, spans []wire.Span, to io.Writer) error {
	p, err := s.combine(ctx, workspace, spans)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(to, 64<<10)
	for i, path := range slices.Sorted(maps.Keys(p.unshown)) {
		if i == maxNames {
			fmt.Fprintf(out, "# Not shown: %d more\n", len(p.unshown)-i)
			break
		}
		fmt.Fprintf(out, "# Not shown: %s (%s)\n", quote(path), p.unshown[path])
	}
	for _, path := range slices.Sorted(maps.Keys(p.files)) {
		for _, c := range p.files[path] {
			if err := s.writeDiff(ctx, out, c); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

func (s *Store) writeDiff(ctx context.Context, out io.Writer, c change) error {
	before, beforeErr := s.version(c.path, c.from)
	after, afterErr := s.version(c.path, c.to)
	if err := cmp.Or(beforeErr, afterErr, context.Cause(ctx)); err != nil {
		return err
	}
	_, err := out.Write(gitDiff(c.path, before, after))
	return err
}

// A patch is a session's own changes.
type patch struct {
	// files has one change for each path, or more if someone else changed the same lines in between.
	files map[string][]change
	// unshown has the paths that are only named, with the reasons.
	unshown map[string]string
}

func (s *Store) combine(ctx context.Context, workspace string, spans []wire.Span) (*patch, error) {
	t, done, err := s.begin(ctx, workspace)
	if err != nil {
		return nil, err
	}
	defer done()
	if t.scene.HasSession() {
		if err := t.look(ctx, lookOptions{final: true}); err != nil {
			return nil, err
		}
	}
	tl, err := s.timeline(ctx, workspace, spans)
	if err != nil {
		return nil, err
	}
	p := &patch{files: map[string][]change{}, unshown: map[string]string{}}
	var changes []change
	for _, l := range tl.lineages() {
		if l.isRepository() {
			continue
		}
		if err := l.doubt(); err != nil {
			p.unshown[l.path] = err.Error()
		}
		own, err := s.ownChanges(l)
		if err != nil {
			return nil, err
		}
		changes = append(changes, own...)
	}
	// A path that one file has left and another has come to gets its deletion first.
	slices.SortStableFunc(changes, func(a, b change) int { return strings.Compare(sortKey(a), sortKey(b)) })
	for _, c := range changes {
		s.addToPatch(p, c)
	}
	return p, nil
}

func sortKey(c change) string {
	if c.to.kind == absent && c.flags&isLater == 0 {
		return "first"
	}
	return "then"
}

// ownChanges returns what the session did to an entry, as if nobody else had touched it.
func (s *Store) ownChanges(l *lineage) (changes []change, err error) {
	steps := slices.DeleteFunc(slices.Clone(l.steps), func(s step) bool { return s.role != own })
	// A rewind with --all also takes back what others did, which is no work of the session's.
	for len(steps) > 0 && steps[0].restores {
		steps = steps[1:]
	}
	if len(steps) == 0 {
		return nil, nil
	}
	start := cmp.Or(steps[0].movedFrom, steps[0].path)
	end := start
	for _, step := range steps {
		if step.movedFrom != "" {
			end = step.path
		}
	}
	var flags changeFlags
	for _, step := range steps {
		flags |= step.flags
	}
	for _, run := range (&lineage{steps: steps}).runs() {
		if n := len(changes); n > 0 {
			merged, err := s.merge(run.from, changes[n-1].to, run.to)
			redone := run.from == changes[n-1].from // someone has thrown the earlier change away
			if redone || run.restores && run.to == changes[n-1].from || run.to.kind == absent {
				merged, err = run.to, nil
			}
			if err == nil {
				changes[n-1].to = merged
				continue
			}
			if !errors.Is(err, errConflict) {
				return nil, err
			}
			flags |= isLater
		}
		changes = append(changes, change{path: start, from: run.from, to: run.to, flags: flags})
	}
	if end == start {
		return changes, nil
	}
	if slices.ContainsFunc(steps, step.opaque) {
		return []change{{path: end, movedFrom: start, flags: flags}}, nil
	}
	// A move is a deletion and a creation. The changes go with the file.
	deletion := change{path: start, from: changes[0].from, flags: flags &^ isLater}
	for i := range changes {
		changes[i].path = end
	}
	changes[0].from = entry{}
	return append([]change{deletion}, changes...), nil
}

func (s *Store) addToPatch(p *patch, c change) {
	from, to := c.from.kind, c.to.kind
	switch {
	case c.movedFrom != "":
		p.unshown[c.path] = "moved from " + quote(c.movedFrom)
	case c.from == c.to && !from.leftOut(), inCache(c.path) && (from.leftOut() || to.leftOut()):
	case (from == ignored || to == ignored) && (from == absent || c.has(isOutput) && to != absent):
		// Nobody expects what a build has made in a patch.
	case to.leftOut():
		p.unshown[c.path] = s.limits.why(to)
	case from.leftOut():
		p.unshown[c.path] = s.limits.why(from)
	case !from.leaf() && !to.leaf():
	case c.has(isPrivate | isCopy):
		p.unshown[c.path] = s.limits.why(ignored)
	default:
		earlier := p.files[c.path]
		if n := len(earlier); n > 0 && !earlier[n-1].to.kind.leaf() && !from.leaf() {
			earlier[n-1].to = c.to
		} else {
			p.files[c.path] = append(earlier, c)
		}
	}
}

func (s *Store) version(path string, e entry) (v version, err error) {
	switch {
	case e.kind == link:
		v.mode = gitLink
	case e.kind == file && e.mode&0o100 != 0:
		v.mode = gitExecutable
	case e.kind == file:
		v.mode = gitFile
	}
	v.content, err = s.content(path, e)
	return v, err
}
