package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A plan is all that a rewind or a restore will do to a workspace.
type plan struct {
	root *node // the workspace as it is
	// entries are those that change, by path. A folder's has no hash.
	entries map[string]entry
	// renames follow them, and then the removal of each of spareFolders that has become empty.
	renames      []rename
	spareFolders []string
	// repositories have the session's own changes to HEAD.
	repositories []*lineage
	// foreign has the paths that someone else has changed too.
	foreign map[string]bool
	// blocked has the paths that are left as they are, with the reasons.
	blocked map[string]error
}

type rename struct{ from, to string }

func newPlan(root *node) *plan {
	return &plan{root: root, entries: map[string]entry{}, foreign: map[string]bool{}, blocked: map[string]error{}}
}

// planUndo plans to take back the session's own changes, and nobody else's.
func (s *Store) planUndo(root *node, lineages []*lineage) *plan {
	var undoings []*undoing
	var repositories []*lineage
	for _, l := range lineages {
		u := s.undo(l, root)
		if l.isRepository() {
			repositories = append(repositories, l)
			u.target, u.err = u.now, nil // it may still have to be moved back
		}
		undoings = append(undoings, u)
	}
	for { // each round that finds an obstacle leaves out one more entry, which may be in the way of another
		p := newPlan(root)
		if p.repositories = repositories; p.place(undoings) {
			return p
		}
	}
}

var errInTheWay = errors.New("something else is in its place now")

// place enters the undoings that can be done. If it finds an obstacle to one, it marks that and reports false.
func (p *plan) place(undoings []*undoing) (ok bool) {
	var fills []*undoing
	for _, u := range undoings {
		moves := u.origin != u.path || u.displaced
		switch {
		case u.err != nil:
			p.blocked[shown(u.path, u.flagged(isFolder))] = u.err
			continue
		case u.opaque && moves && u.target.kind != absent:
			p.renames = append(p.renames, rename{u.path, u.origin})
			if u.target != u.now {
				p.entries[u.path] = u.target
			}
		case u.target == u.now && (!moves || u.now.kind == absent || u.now.kind.leftOut()):
			continue
		case u.target.kind != absent:
			fills = append(fills, u)
			fallthrough
		default:
			if !u.displaced {
				p.entries[u.path] = entry{}
			}
		}
		if runs := u.runs(); u.has(foreign) && u.target.kind == file && len(runs) > 0 && u.target != runs[0].from {
			p.foreign[u.origin] = true
		}
	}
	ok = true
	slices.SortStableFunc(fills, func(a, b *undoing) int { return strings.Compare(a.origin, b.origin) })
	for _, u := range fills {
		if there := p.at(u.origin); there.kind != absent && (there.kind != folder || u.target.kind != folder) {
			u.err, ok = errInTheWay, false
			continue
		}
		p.entries[u.origin] = u.target
	}
	needed := p.neededFolders()
	for _, u := range fills {
		if u.err == nil && (!p.reachable(u.origin) || u.target.kind.leaf() && needed[u.origin]) {
			u.err, ok = errInTheWay, false
		}
	}
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(needed))) {
		if e, placed := p.entries[path]; placed && e.kind == absent {
			delete(p.entries, path)
			p.spareFolders = append(p.spareFolders, path)
		}
	}
	return ok
}

// at returns what the plan leaves at a path.
func (p *plan) at(path string) entry {
	if e, placed := p.entries[path]; placed {
		return e
	}
	return p.root.find(path).value()
}

// reachable reports whether only folders lead to a path, or nothing yet.
func (p *plan) reachable(path string) bool {
	for dir, _ := split(path); dir != ""; dir, _ = split(dir) {
		if k := p.at(dir).kind; k != folder && k != absent {
			return false
		}
	}
	return true
}

// neededFolders returns those of the planned paths that must stay folders, for what remains or arrives below them.
func (p *plan) neededFolders() map[string]bool {
	needed := map[string]bool{}
	need := func(path string) {
		for dir, _ := split(path); dir != "" && !needed[dir]; dir, _ = split(dir) {
			needed[dir] = true
		}
	}
	for path, e := range p.entries {
		if e.kind != absent {
			need(path)
		}
		if n := p.root.find(path); n.isFolder() && e.kind != folder {
			for _, child := range n.children {
				if inner := join(path, child.name); p.at(inner).kind != absent {
					need(inner)
				}
			}
		}
	}
	return needed
}

// differences returns the planned entries as a tree. Folders that are missing on the way to one are made.
func (p *plan) differences() *difference {
	top := &difference{}
	known := map[string]*difference{"": top}
	var find func(path string) *difference
	find = func(path string) *difference {
		if known[path] == nil {
			dir, name := split(path)
			d := &difference{name: name, path: path, from: p.root.find(path).value()}
			planned, placed := p.entries[path]
			switch {
			case placed:
				d.to = planned
			case d.from.kind == folder:
				d.to = d.from
			default:
				d.to = entry{kind: folder, mode: 0o755}
			}
			parent := find(dir)
			parent.inside, known[path] = append(parent.inside, d), d
		}
		return known[path]
	}
	for _, path := range slices.Sorted(maps.Keys(p.entries)) {
		if p.entries[path].kind != absent || p.root.find(path) != nil {
			find(path)
		}
	}
	return top
}

// verify checks the stored copy of all that will be written, and of all that will be destroyed.
func (s *Store) verify(ctx context.Context, p *plan) error {
	for path, e := range p.entries {
		_, newErr := s.content(path, e)
		_, oldErr := s.content(path, p.root.find(path).value())
		if err := cmp.Or(newErr, oldErr, context.Cause(ctx)); err != nil {
			return err
		}
	}
	return nil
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
