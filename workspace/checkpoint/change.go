package checkpoint

import (
	"slices"
	"strings"
)

// A change is what happened to one entry between two looks at a workspace. A folder's has no hash, since each
// entry within it has a change of its own.
type change struct {
	path     string
	from, to entry
	// movedFrom, if set, is where the entry was. Nothing was at path.
	movedFrom string
	flags     changeFlags
}

// changeFlags are stored.
type changeFlags byte

const (
	// isPrivate marks an entry that git ignores, on either side of the change.
	isPrivate changeFlags = 1 << iota
	// isFolder tells a folder that is left out from a file that is.
	isFolder
	// isOld marks a file that is new to the checkpoints, but is not new. It came from a place that they do not cover.
	isOld
	// isCopy marks a file whose new content is that of an ignored one.
	isCopy
	// isOutput marks an ignored entry that a build makes.
	isOutput
	// isByTool marks a change that an editing tool or an upload has made, and no command.
	isByTool
	// isLater is never stored. In a patch, it marks a change that follows another to the same file.
	isLater
)

func (c change) has(flag changeFlags) bool { return c.flags&flag != 0 }

// opaque reports whether the change moves something that is left out on either side. No stored copy can undo that,
// but moving it back does. What it holds has no changes of its own.
func (c change) opaque() bool {
	return c.movedFrom != "" && (c.from.kind.leftOut() || c.to.kind.leftOut())
}

func encodeChanges(changes []change) (encoded []byte) {
	for _, c := range changes {
		encoded = append(encoded, byte(c.flags))
		encoded = appendEntry(encoded, c.movedFrom, c.from)
		encoded = appendEntry(encoded, c.path, c.to)
	}
	return encoded
}

// changes reads a list that encodeChanges has made.
func (o *objects) changes(list hash) ([]change, error) {
	encoded, err := o.read(list)
	var changes []change
	for err == nil && len(encoded) > 0 {
		c := change{flags: changeFlags(encoded[0])}
		if c.movedFrom, c.from, encoded, err = cutEntry(encoded[1:]); err != nil {
			break
		}
		c.path, c.to, encoded, err = cutEntry(encoded)
		if !validPath(c.path) || c.movedFrom != "" && !validPath(c.movedFrom) {
			err = errDamaged
		}
		changes = append(changes, c)
	}
	return changes, err
}

func validPath(path string) bool {
	return !slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return !validName(name) })
}
