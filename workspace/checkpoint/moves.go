package checkpoint

import (
	"bytes"
	"slices"
	"strings"
)

// findMoves joins the pair of a path that an entry has left to the pair of the new path that it has come to.
func (c *comparison) findMoves(contents *objects) {
	byIdentity, byContent := map[identity]*pair{}, map[hash]*pair{}
	for _, p := range c.pairs {
		if p.old == nil {
			continue
		}
		replaced := p.now != nil && p.old.kind.leftOut() && p.old.identity() != p.now.identity()
		if p.old.known() && (p.now == nil || replaced) {
			byIdentity[p.old.identity()] = p
		}
		if p.now == nil && p.old.kind == file && p.old.hash != emptyHash {
			byContent[p.old.hash] = p
		}
	}
	moved := map[string]bool{} // both ends of the moves of folders that are left out on either side
	move := func(source, p *pair) {
		if source == nil || source.old == nil || p.old != nil || below(source.path, moved) || below(p.path, moved) {
			return
		}
		opaque := source.old.kind.leftOut() || p.now.kind.leftOut()
		if source.old.IsDir != p.now.IsDir || !opaque && p.now.IsDir { // a covered folder's files move one by one
			return
		}
		p.movedFrom, p.old, source.old = source.path, source.old, nil
		if opaque && p.now.IsDir {
			moved[source.path], moved[p.path] = true, true
		}
	}
	for _, p := range c.pairs {
		if p.now != nil {
			move(byIdentity[p.now.identity()], p)
		}
	}
	for _, p := range c.pairs {
		if p.now != nil && p.now.kind == file {
			move(byContent[p.now.hash], p)
		}
	}
	for _, match := range c.findSimilar(contents) {
		move(match[0], match[1])
	}
	c.recovered = c.recovered || len(moved) > 0
	c.pairs = slices.DeleteFunc(
		c.pairs,
		func(p *pair) bool { return p.old == nil && p.now == nil || below(p.path, moved) },
	)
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

// findSimilar matches deleted files to new ones that share most of their lines, as after a move and an edit. It is
// for a few files only, since it sets each against each.
func (c *comparison) findSimilar(contents *objects) (matches [][2]*pair) {
	const maxFiles, maxSize, minLines = 20, 1 << 20, 4
	var deleted, created []*pair
	for _, p := range c.pairs {
		if p.now == nil && p.old.value().kind == file && p.old.Size <= maxSize {
			deleted = append(deleted, p)
		}
		if p.old == nil && p.now.value().kind == file && p.now.Size <= maxSize {
			created = append(created, p)
		}
	}
	if len(deleted) == 0 || len(created) == 0 || len(deleted) > maxFiles || len(created) > maxFiles {
		return nil
	}
	linesOf := func(n *node) map[string]bool {
		content, _ := contents.read(n.hash) // what cannot be read matches nothing
		lines := map[string]bool{}
		for line := range bytes.Lines(content) {
			lines[string(line)] = true
		}
		return lines
	}
	var old []map[string]bool
	for _, p := range deleted {
		old = append(old, linesOf(p.old))
	}
	for _, p := range created {
		lines, best, most := linesOf(p.now), -1, minLines-1
		for i, other := range old {
			shared := 0
			for line := range other {
				if lines[line] {
					shared++
				}
			}
			if shared > most && 3*shared >= 2*max(len(lines), len(other)) {
				best, most = i, shared
			}
		}
		if best >= 0 {
			matches = append(matches, [2]*pair{deleted[best], p})
		}
	}
	return matches
}
