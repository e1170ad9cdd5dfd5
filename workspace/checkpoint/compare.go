package checkpoint

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A pair is one path's nodes in two scans.
type pair struct {
	path     string
	old, new *node
	// movedFrom is set once old has been found at another path.
	movedFrom string
}

// A comparison finds the changes between two scans.
type comparison struct {
	pairs []*pair // a folder before what it holds
	// recovered means that the scans differ in what they cover, which is no change by anyone.
	recovered bool
}

func compareNodes(old, new *node) *comparison {
	c := &comparison{}
	c.compareChildren("", old, new)
	c.findMoves()
	return c
}

func (c *comparison) compareChildren(dir string, old, new *node) {
	var before, after []*node
	if old != nil {
		before = old.children
	}
	if new != nil {
		after = new.children
	}
	for len(before)+len(after) > 0 {
		var a, b *node
		switch {
		case len(before) > 0 && len(after) > 0 && before[0] == after[0]:
			before, after = before[1:], after[1:]
			continue
		case len(after) == 0 || len(before) > 0 && before[0].name < after[0].name:
			a, before = before[0], before[1:]
		case len(before) == 0 || after[0].name < before[0].name:
			b, after = after[0], after[1:]
		default:
			a, b, before, after = before[0], after[0], before[1:], after[1:]
		}
		c.compare(join(dir, cmp.Or(a, b).name), present(a), present(b))
	}
}

func present(n *node) *node {
	if n.value().kind == absent {
		return nil
	}
	return n
}

func (c *comparison) compare(path string, old, new *node) {
	bothThere := old != nil && new != nil
	switch {
	case !bothThere || old.covered() && new.covered() || old.kind == repository || new.kind == repository:
		if old.value() != new.value() {
			c.pairs = append(c.pairs, &pair{path: path, old: old, new: new})
		}
	case untouched(old, new):
		c.recovered = c.recovered || old.kind != new.kind
		return
	default:
		c.pairs = append(c.pairs, &pair{path: path, old: old, new: new})
	}
	c.compareChildren(path, old, new)
}

// untouched reports whether two nodes, of which at least one is left out, stand for the same thing with the same
// content. What happens inside a folder that is left out is not seen.
func untouched(old, new *node) bool {
	switch {
	case old.kind == unreadable || new.kind == unreadable:
		return old.kind == new.kind || !old.known()
	case !old.known():
		return old.kind == new.kind || old.kind == ignored || new.kind == ignored
	}
	return old.identity() == new.identity() && (new.IsDir || old.Size == new.Size && old.Modified == new.Modified)
}

// findMoves joins the pair of a path that an entry has left to the pair of the new path that it has come to.
func (c *comparison) findMoves() {
	byIdentity, byContent := map[identity]*pair{}, map[hash]*pair{}
	for _, p := range c.pairs {
		if p.old == nil {
			continue
		}
		replaced := p.new != nil && p.old.kind.leftOut() && p.old.identity() != p.new.identity()
		if p.old.known() && (p.new == nil || replaced) {
			byIdentity[p.old.identity()] = p
		}
		if p.new == nil && p.old.kind == file && p.old.hash != emptyHash {
			byContent[p.old.hash] = p
		}
	}
	moved := map[string]bool{} // both ends of the moves of folders that are left out on either side
	move := func(source, p *pair) {
		if source == nil || source.old == nil || p.old != nil || below(source.path, moved) || below(p.path, moved) {
			return
		}
		opaque := source.old.kind.leftOut() || p.new.kind.leftOut()
		if source.old.IsDir != p.new.IsDir || !opaque && p.new.IsDir { // a covered folder's files move one by one
			return
		}
		p.movedFrom, p.old, source.old = source.path, source.old, nil
		if opaque && p.new.IsDir {
			moved[source.path], moved[p.path] = true, true
		}
	}
	for _, p := range c.pairs {
		if p.new != nil {
			move(byIdentity[p.new.identity()], p)
		}
	}
	for _, p := range c.pairs {
		if p.new != nil && p.new.kind == file {
			move(byContent[p.new.hash], p)
		}
	}
	c.recovered = c.recovered || len(moved) > 0
	c.pairs = slices.DeleteFunc(c.pairs, func(p *pair) bool { return p.old == nil && p.new == nil || below(p.path, moved) })
}

var emptyHash = hashOf(nil)

// below reports whether a path is inside one of some folders.
func below(path string, folders map[string]bool) bool {
	for len(folders) > 0 && strings.Contains(path, "/") {
		if path, _ = split(path); folders[path] {
			return true
		}
	}
	return false
}

// changes returns the moves first, since they make room for the rest. A file that was made before since is old.
func (c *comparison) changes(since time.Time) []change {
	// The file system's clock is coarser than ours, and so behind it.
	horizon := since.Add(-10 * time.Millisecond).UnixNano()
	held := map[hash]bool{}
	for _, p := range c.pairs {
		held[p.old.value().hash] = true
	}
	var moves, others []change
	for _, p := range c.pairs {
		ch := change{path: p.path, from: p.old.value(), to: p.new.value(), movedFrom: p.movedFrom}
		if p.old != nil && p.old.private || p.new != nil && p.new.private {
			ch.flags |= isPrivate
		}
		if cmp.Or(p.new, p.old).IsDir {
			ch.flags |= isFolder
		}
		stranger := p.old == nil || p.movedFrom == "" && p.new != nil && p.old.known() && p.old.identity() != p.new.identity()
		if stranger && ch.to.kind == file && !p.new.Linked && !held[ch.to.hash] && 0 < p.new.Born && p.new.Born < horizon {
			ch.flags |= isOld
		}
		if p.movedFrom != "" {
			moves = append(moves, ch)
		} else {
			others = append(others, ch)
		}
	}
	return append(moves, others...)
}
