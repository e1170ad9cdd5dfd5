package search

import (
	"path/filepath"
	"strings"

	"hearth/workspace/edit"
)

// maxPointer bounds a file in which git keeps the path of a folder.
const maxPointer = 4 << 10

// GitFolder returns the folder that holds the HEAD of the checkout at dir.
func GitFolder(dir string) string {
	if own, ok := follow(dir, ".git", "gitdir: "); ok { // a worktree has a file there
		return own
	}
	return filepath.Join(dir, ".git")
}

// commonFolder finds the folder that all worktrees of the repository at dir share.
func commonFolder(dir string) string {
	own, ok := follow(dir, ".git", "gitdir: ")
	if !ok {
		return filepath.Join(dir, ".git")
	}
	shared, _ := follow(own, "commondir", "")
	return shared
}

// follow returns the path that stands after label in a file of dir. A file that cannot be read counts as empty.
func follow(dir, file, label string) (string, bool) {
	pointer, _ := edit.Load(filepath.Join(dir, file), file, maxPointer)
	to, ok := strings.CutPrefix(strings.TrimSpace(string(pointer)), label)
	if filepath.IsAbs(to) {
		return filepath.Clean(to), ok
	}
	return filepath.Join(dir, to), ok
}
