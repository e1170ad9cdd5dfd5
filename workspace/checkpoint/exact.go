package checkpoint

import (
	"context"
	"maps"
	"slices"
)

// planExact plans to make the wanted paths what a checkpoint holds. The lineages are all that have changed since.
// They make up for what the checkpoint has left out.
func (s *Store) planExact(
	ctx context.Context, root *node, tree entry, lineages []*lineage, wanted func(path string) bool,
) (*plan, error) {
	p := newPlan(root)
	if err := s.objects.storeTree(root); err != nil {
		return nil, storeError(err)
	}
	top, err := s.objects.compare(ctx, root.entry, tree)
	if err != nil {
		return nil, err
	}
	uncopied := map[string]bool{} // what the checkpoint left out as ignored, and is not so now
	for d := range top.all {
		if d.to.kind == ignored {
			uncopied[d.path] = true
		}
		switch now := root.find(d.path); {
		case !wanted(d.path) || !d.itself():
		case d.to.kind == ignored && now.covered() && now.private:
		case d.from.kind == repository && d.to.kind != absent: // which no checkpoint replaces
		default:
			p.entries[d.path] = d.to.own()
		}
	}
	lineages = slices.DeleteFunc(slices.Clone(lineages), func(l *lineage) bool {
		origin, _ := l.origin()
		return l.displaced || !wanted(l.path) && !wanted(origin)
	})
	renamed := map[string]bool{}
	for _, l := range lineages {
		origin, opaque := l.origin()
		if opaque && origin != l.path && (root.find(l.path) != nil || root.hides(l.path)) && p.vacant(origin) {
			p.keep(l.path)
			p.keep(origin)
			p.renames, renamed[l.path] = append(p.renames, rename{l.path, origin}), true
		}
	}
	for _, l := range lineages {
		origin, _ := l.origin()
		// An ignored file is covered just before its first change, so that has the copy which the checkpoint lacks.
		runs := l.runs()
		copied := len(runs) > 0 && !runs[0].from.kind.leftOut()
		switch now := root.find(l.path); {
		case l.flagged(isOld) && now != nil && p.at(l.path) != now.value():
			p.keep(l.path)
			p.blocked[l.path] = errOld
		case copied && (renamed[l.path] || below(l.path, renamed)):
			p.entries[l.path] = runs[0].from
		case copied && (uncopied[origin] || below(origin, uncopied)):
			p.entries[origin] = runs[0].from
		}
	}
	maps.DeleteFunc(p.entries, func(path string, e entry) bool { return e == root.find(path).value() })
	return p, nil
}

// vacant reports whether nothing is at a path now, or the plan removes it.
func (p *plan) vacant(path string) bool { return p.root.find(path) == nil || p.at(path).kind == absent }

// keep takes a path out of the plan, with what is below it and the removal of the folders that lead to it.
func (p *plan) keep(path string) {
	delete(p.entries, path)
	if p.root.find(path).value().kind != file {
		maps.DeleteFunc(p.entries, func(other string, _ entry) bool { return within(other, path) })
	}
	for dir, _ := split(path); dir != ""; dir, _ = split(dir) {
		if e, placed := p.entries[dir]; placed && e.kind == absent {
			delete(p.entries, dir)
			p.spareFolders = append(p.spareFolders, dir)
		}
	}
}
