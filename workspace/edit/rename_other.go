//go:build unix && !linux

package edit

// renameToNew renames, unless to exists.
func renameToNew(from, to string) error { return claimAndRename(from, to) }
