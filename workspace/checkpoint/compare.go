package checkpoint

import (
	"cmp"
	"time"
)

// A pair is one path's nodes in two scans.
type pair struct {
	path     string
	old, now *node
	// movedFrom is set once old has been found at another path.
	movedFrom string
}

// A comparison finds the changes between two scans.
type comparison struct {
	old   *node
	pairs []*pair // a folder before what it holds
	// recovered means that the scans differ in what they cover, which is no change by anyone.
	recovered bool
}

func compareNodes(old, now *node, contents *objects) *comparison {
	c := &comparison{old: old}
	c.compareChildren("", old, now)
	c.findMoves(contents)
	return c
}

func (c *comparison) compareChildren(dir string, old, now *node) {
	var before, after []*node
	if old != nil {
		before = old.children
	}
	if now != nil {
		after = now.children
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

func (c *comparison) compare(path string, old, now *node) {
	bothThere := old != nil && now != nil
	switch {
	case !bothThere || old.covered() && now.covered() || old.kind == repository || now.kind == repository:
		if old.value() != now.value() {
			c.pairs = append(c.pairs, &pair{path: path, old: old, now: now})
		}
	case untouched(old, now):
		c.recovered = c.recovered || old.kind != now.kind
		return
	default:
		c.pairs = append(c.pairs, &pair{path: path, old: old, now: now})
	}
	c.compareChildren(path, old, now)
}

// untouched reports whether two nodes, of which at least one is left out, stand for the same thing with the same
// content. What happens inside a folder that is left out is not seen.
func untouched(old, now *node) bool {
	switch {
	case old.kind == unreadable || now.kind == unreadable:
		return old.kind == now.kind || !old.known()
	case !old.known():
		return old.kind == now.kind || old.kind == ignored || now.kind == ignored
	}
	return old.identity() == now.identity() && (now.IsDir || old.Size == now.Size && old.Modified == now.Modified)
}

// changes returns the moves first, since they make room for the rest. A file that was made before since is old.
func (c *comparison) changes(since time.Time) []change {
	// The file system's clock is coarser than ours, and so behind it.
	horizon := since.Add(-10 * time.Millisecond).UnixNano()
	held, known, private := map[hash]bool{}, map[identity]bool{}, map[hash]bool{}
	for _, p := range c.pairs {
		if p.old.covered() {
			held[p.old.hash], known[p.old.identity()] = true, true
		}
	}
	if len(c.pairs) > 0 {
		c.old.addPrivate(private)
	}
	var moves, others []change
	for _, p := range c.pairs {
		ch := change{path: p.path, from: p.old.value(), to: p.now.value(), movedFrom: p.movedFrom}
		either := cmp.Or(p.now, p.old)
		stranger := p.old == nil ||
			p.now != nil && p.movedFrom == "" && p.old.known() && p.old.identity() != p.now.identity()
		foreign := stranger && ch.to.kind == file && !p.now.Linked && !held[ch.to.hash] && !known[p.now.identity()]
		mark := func(flag changeFlags, set bool) {
			if set {
				ch.flags |= flag
			}
		}
		mark(isPrivate, p.old.isPrivate() || p.now.isPrivate())
		mark(isFolder, either.IsDir)
		mark(isOld, foreign && 0 < p.now.Born && p.now.Born < horizon)
		mark(isCopy, private[ch.to.hash] && ch.from.hash != ch.to.hash)
		mark(isOutput, either.kind == ignored && isBuilt(p.path, either.status))
		if p.movedFrom != "" {
			moves = append(moves, ch)
		} else {
			others = append(others, ch)
		}
	}
	return append(moves, others...)
}
