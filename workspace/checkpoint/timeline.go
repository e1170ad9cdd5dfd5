package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	err = s.addRecords(ctx, &tl, workspace, records[first:], byID)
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

func (s *Store) addRecords(
	ctx context.Context,
	tl *timeline,
	workspace string,
	records []*record,
	spans map[string]wire.Span,
) error {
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
		role, restores := roleIn(r, spans)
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
