package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hearth/workspace/wire"
)

// A step is a change, as one session sees it.
type step struct {
	change
	role role
	by   []wire.Author
	// restores means that one of the session's own rewinds made it.
	restores bool
}

type role int

const (
	foreign role = iota // someone else's, or nobody's that is known
	own
	doubtful // the session's, or someone else's who was at work at the same moment
)

// A timeline is all that has changed in a workspace since some point.
type timeline struct {
	steps []step
	// start is the checkpoint at that point. It is nil if that is no longer kept.
	start *record
	// replaced means that the workspace has been removed since.
	replaced bool
}

// timeline returns what has changed since the first of a session's spans.
func (s *Store) timeline(ctx context.Context, workspace string, spans []wire.Span) (tl timeline, err error) {
	records := s.journal.all()
	opening := map[string]int{}
	for i, r := range slices.Backward(records) {
		if r.Span != "" {
			opening[r.Span] = i
		}
	}
	first, byID := len(records), map[string]wire.Span{}
	for _, span := range spans {
		i, kept := opening[span.ID]
		switch {
		case span.ID == "":
			if err := s.addUnattributed(ctx, &tl, records, span); err != nil {
				return tl, err
			}
			first = 0 // every record of changes is later
		case !kept:
			return tl, s.notKept()
		case i < first:
			first = i
			if tl.start = records[i]; tl.start.Dropped {
				tl.start = nil
			}
		}
		byID[span.ID] = span
	}
	err = s.addRecords(ctx, &tl, workspace, records[first:], func(r *record) (role, bool) { return roleIn(r, byID) })
	return tl, err
}

// roleIn says whether the changes of a record were made in some spans, and whether that was by a rewind.
func roleIn(r *record, spans map[string]wire.Span) (_ role, restores bool) {
	matches := 0
	for _, author := range r.By {
		if i := slices.IndexFunc(author.Spans, func(id string) bool { return spans[id].ID != "" }); i >= 0 {
			matches++
			restores = spans[author.Spans[i]].Restores
		}
	}
	switch matches {
	case 0:
		return foreign, false
	case len(r.By):
		return own, restores
	}
	return doubtful, false
}

func (s *Store) addRecords(ctx context.Context, tl *timeline, workspace string, records []*record, roleOf func(*record) (role, bool)) error {
	for _, r := range records {
		if r.Workspace == workspace && r.Kind == removalRecord {
			tl.replaced = true
		}
		if r.Workspace != workspace || r.Kind != changesRecord {
			continue
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		role, restores := roleOf(r)
		if r.Dropped && role != foreign {
			return s.notKept()
		}
		changes, err := s.objects.changes(r.List)
		if err != nil && role != foreign { // without others' changes, only their moves are not followed
			return fmt.Errorf("the record of the changes at %s: %w", r.Time.Format("15:04:05 MST"), err)
		}
		for _, c := range changes {
			tl.steps = append(tl.steps, step{c, role, r.By, restores})
		}
	}
	return nil
}

// addUnattributed adds a span from before changes had authors. All that differs across it counts as the session's.
func (s *Store) addUnattributed(ctx context.Context, tl *timeline, records []*record, span wire.Span) error {
	var ends [2]*record
	for i, tree := range []string{span.Before, span.After} {
		h, ok := parseHash(tree)
		if !ok {
			return fmt.Errorf("%.80q is not the name of a checkpoint", tree)
		}
		found, err := s.findCheckpoint(records, func(r *record) bool { return r.Tree == h })
		if err != nil {
			return err
		}
		ends[i] = records[found]
	}
	if tl.start == nil {
		tl.start = ends[0]
	}
	top, err := s.objects.compare(ctx, ends[0].top(), ends[1].top())
	if err != nil {
		return err
	}
	for d := range top.all {
		c := change{path: d.path, from: d.from.own(), to: d.to.own()}
		// Such a tree has no repositories, and may differ from a later one in what it covers.
		recovered := c.from.kind == ignored && c.to.kind != absent || c.to.kind == ignored && c.from.kind != absent
		if d.itself() && !recovered && c.to.kind != repository {
			tl.steps = append(tl.steps, step{change: c, role: own, restores: span.Restores})
		}
	}
	return nil
}

var errReplaced = errors.New("the workspace has been removed since then, and this is another one with its name")

// A lineage is the life of one entry, which goes on when that is moved.
type lineage struct {
	steps []step
	path  string // where it is now, or was last
	// displaced means that it was deleted, and that another has been moved to its path.
	displaced bool
}

// lineages returns those in which the session may have had a part.
func (tl timeline) lineages() []*lineage {
	var all []*lineage
	at := map[string]*lineage{}
	find := func(path string) *lineage {
		if at[path] == nil {
			at[path] = &lineage{path: path}
			all = append(all, at[path])
		}
		return at[path]
	}
	relocate := func(l *lineage, to string) {
		if at[to] != nil {
			at[to].displaced = true
		}
		delete(at, l.path)
		l.path, at[to] = to, l
	}
	for _, s := range tl.steps {
		if s.movedFrom != "" && at[s.path] != nil && !s.opaque() {
			// It takes the place of a deleted file, as some editors save. That file's life goes on.
			deletion := s
			deletion.path, deletion.to, deletion.movedFrom = s.movedFrom, entry{}, ""
			source := find(s.movedFrom)
			source.steps = append(source.steps, deletion)
			s.from, s.movedFrom = entry{}, ""
		}
		if s.movedFrom != "" {
			relocate(find(s.movedFrom), s.path)
		}
		if s.opaque() && s.has(isFolder) {
			for _, l := range all {
				if rest, inside := strings.CutPrefix(l.path, s.movedFrom+"/"); inside && !l.displaced {
					relocate(l, s.path+"/"+rest)
				}
			}
		}
		l := find(s.path)
		l.steps = append(l.steps, s)
	}
	return slices.DeleteFunc(all, func(l *lineage) bool { return !l.has(own) && !l.has(doubtful) })
}

func (l *lineage) has(r role) bool {
	return slices.ContainsFunc(l.steps, func(s step) bool { return s.role == r })
}

func (l *lineage) flagged(flag changeFlags) bool {
	return slices.ContainsFunc(l.steps, func(s step) bool { return s.has(flag) })
}

func (l *lineage) isRepository() bool {
	return slices.ContainsFunc(l.steps, func(s step) bool { return s.from.kind == repository || s.to.kind == repository })
}

// runs returns the session's own changes to the entry's content, joined where each starts from the one before.
func (l *lineage) runs() (runs []step) {
	for _, s := range l.steps {
		switch last := len(runs) - 1; {
		case s.role != own || s.opaque():
		case last >= 0 && runs[last].to == s.from:
			runs[last].to = s.to
			runs[last].flags |= s.flags
		default:
			runs = append(runs, s)
		}
	}
	return runs
}

// origin returns where the entry would be without the session's own moves. One that someone else has moved since
// stays where they put it.
func (l *lineage) origin() (path string, opaque bool) {
	path = l.path
	for _, s := range slices.Backward(l.steps) {
		if s.role == own && s.movedFrom != "" && s.path == path {
			path, opaque = s.movedFrom, opaque || s.opaque()
		}
	}
	return path, opaque
}

// others names the authors of the lineage's last step that has a role.
func (l *lineage) others(r role) string {
	for _, s := range slices.Backward(l.steps) {
		if s.role != r || len(s.by) == 0 {
			continue
		}
		var names []string
		for _, author := range s.by {
			names = append(names, author.String())
		}
		return strings.Join(slices.Compact(names), " or ")
	}
	return "someone else"
}

// doubt says why the lineage's changes have no one author, if that is so. An ignored file is given the benefit of
// it, since logs and caches are what commands most often write side by side.
func (l *lineage) doubt() error {
	if !l.has(doubtful) || l.flagged(isPrivate) && !l.has(own) {
		return nil
	}
	return fmt.Errorf("%s changed it, and both were at work at that moment", l.others(doubtful))
}
