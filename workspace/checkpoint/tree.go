package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hearth/workspace/disk"
)

// A kind says what an entry is. The values are stored.
type kind byte

const (
	absent kind = 0 // never stored
	file   kind = 'f'
	link   kind = 'l'
	folder kind = 'd'

	// What is left out keeps its place in the tree, so that a restore can tell
	// it from what did not exist yet, and does not delete it.
	ignored    kind = 'i'
	tooLarge   kind = 'b'
	unreadable kind = 'u'
	// A repository is a .git. Its object says where HEAD stands; see head.
	repository kind = 'g'
)

// leaf reports whether the entry's object is content, rather than more entries.
func (k kind) leaf() bool { return k == file || k == link }

func (k kind) leftOut() bool {
	return k == ignored || k == tooLarge || k == unreadable || k == repository
}

// why explains a kind that is left out.
func (l limits) why(k kind) string {
	switch k {
	case ignored:
		return "ignored"
	case tooLarge:
		return "over " + disk.Size(l.file)
	case repository:
		return "a git repository"
	default:
		return "unreadable"
	}
}

// An entry is what a name in a folder stands for. Equal entries have equal content.
type entry struct {
	kind kind
	mode uint16 // as chmod takes it; only for a file or a folder
	hash hash
}

// own returns the entry apart from what it holds, if it is a folder.
func (e entry) own() entry {
	if e.kind == folder {
		e.hash = hash{}
	}
	return e
}

const (
	modeBits  = 0o7777
	entrySize = 1 + 2 + len(hash{})
)

// appendEntry adds to a folder's object, which holds its entries in the order of their names.
func appendEntry(tree []byte, name string, e entry) []byte {
	tree = binary.BigEndian.AppendUint16(append(tree, byte(e.kind)), e.mode)
	return append(append(append(tree, e.hash[:]...), name...), 0)
}

// cutEntry undoes appendEntry.
func cutEntry(encoded []byte) (name string, e entry, rest []byte, err error) {
	if len(encoded) < entrySize {
		return "", e, nil, errDamaged
	}
	e = entry{kind(encoded[0]), binary.BigEndian.Uint16(encoded[1:]), hash(encoded[3:entrySize])}
	raw, rest, ended := bytes.Cut(encoded[entrySize:], []byte{0})
	if !ended {
		return "", e, nil, errDamaged
	}
	return string(raw), e, rest, nil
}

// children returns a folder's entries by name, and none for anything else.
func (o *objects) children(of entry) (map[string]entry, error) {
	if of.kind != folder {
		return nil, nil
	}
	tree, err := o.read(of.hash)
	if err != nil {
		return nil, err
	}
	entries := map[string]entry{}
	for len(tree) > 0 {
		var name string
		var e entry
		if name, e, tree, err = cutEntry(tree); err != nil || !validName(name) {
			return nil, errDamaged
		}
		entries[name] = e
	}
	return entries, nil
}

func validName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
}

// join returns the path of a folder's entry. The workspace's own path is empty.
func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// split returns the folder and the name of a path.
func split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// within reports whether path is dir, or below it.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return dir == "" || ok && (rest == "" || rest[0] == '/')
}

// A difference is an entry that two checkpoints do not agree on.
type difference struct {
	name, path string
	from, to   entry
	inside     []*difference // in the order of their names
}

// compare returns how two checkpoints differ. It reads only the folders that do.
func (o *objects) compare(ctx context.Context, from, to entry) (*difference, error) {
	top := &difference{from: from, to: to}
	return top, o.expand(ctx, top)
}

func (o *objects) expand(ctx context.Context, d *difference) error {
	// What lies within something that is left out is unknown, rather than absent.
	if d.from.hash == d.to.hash && d.from.kind == d.to.kind || d.from.kind.leftOut() || d.to.kind.leftOut() {
		return nil
	}
	from, fromErr := o.children(d.from)
	to, toErr := o.children(d.to)
	if err := cmp.Or(ctx.Err(), fromErr, toErr); err != nil {
		return fmt.Errorf("%s/: %w", cmp.Or(d.path, "."), err)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if from[name] == to[name] {
			continue
		}
		child := &difference{name: name, path: join(d.path, name), from: from[name], to: to[name]}
		if err := o.expand(ctx, child); err != nil {
			return err
		}
		d.inside = append(d.inside, child)
	}
	return nil
}

// all yields the differences within d at every depth, a folder before what it holds.
func (d *difference) all(yield func(*difference) bool) { d.visit(yield) }

func (d *difference) visit(yield func(*difference) bool) bool {
	for _, child := range d.inside {
		if !yield(child) || !child.visit(yield) {
			return false
		}
	}
	return true
}

// itself reports whether the entry differs, apart from what it holds if it is a folder.
func (d *difference) itself() bool {
	return d.from.kind != folder || d.to.kind != folder || d.from.mode != d.to.mode
}
