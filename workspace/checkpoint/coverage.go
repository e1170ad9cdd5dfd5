package checkpoint

import (
	"os"
	"path/filepath"
	"strings"

	"hearth/workspace/authors"
)

const (
	gitName = ".git"
	// tempPrefix starts the name of a file that the worker is about to rename into place.
	tempPrefix = ".hearth-"
	// maxSmallIgnored bounds an ignored file, such as .env, that is covered although nothing has asked for it.
	maxSmallIgnored = 64 << 10
)

// caches are folders that a tool can make again, which are left out whatever .gitignore says.
var caches = map[string]bool{
	"node_modules": true, ".next": true, ".nuxt": true, ".svelte-kit": true, ".turbo": true, ".parcel-cache": true,
	".venv": true, "__pycache__": true, ".mypy_cache": true, ".pytest_cache": true, ".ruff_cache": true, ".tox": true,
	".gradle": true, ".terraform": true, ".zig-cache": true,
}

// A coverage says how much of what git ignores a scan takes in.
type coverage int

const (
	// coverUsual takes in small ignored files outside ignored folders, and all that the last scan covered.
	// Otherwise a new line in .gitignore would put a file beyond a rewind.
	coverUsual coverage = iota
	// coverLeast takes in only what a target asks for. It is the way out for a workspace that has grown too large.
	coverLeast
	// coverAllFiles takes in all but caches and repositories, and coverAll repositories too.
	coverAllFiles
	coverAll
)

// takesIn reports whether an entry that is ignored is covered all the same.
func (sc *scan) takesIn(at place, n *node) bool {
	switch {
	case sc.coverage == coverAllFiles || sc.coverage == coverAll:
		return !n.IsDir || !isCache(sc.absolute(at.path))
	case n.kind == tooLarge:
		return false
	case at.target.covers():
		return true
	case sc.coverage == coverLeast:
		return false
	}
	wasCovered := at.old.covered() && at.old.IsDir == n.IsDir
	small := n.kind == file && n.Size <= maxSmallIgnored
	return wasCovered || small && !at.inIgnored
}

// isCache reports whether a folder has a cache's name, or is tagged as one, as Cargo's target is.
func isCache(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, "CACHEDIR.TAG"))
	return caches[filepath.Base(dir)] || err == nil
}

// namedIn returns the ignored files that a shell line names, which it may be about to change. Programs and what is
// in caches are not among them.
func (t *tracker) namedIn(command string) (paths []string) {
	for _, word := range authors.Words(command) {
		if !filepath.IsAbs(word) {
			word = filepath.Join(t.dir, word)
		}
		path, inside := t.relative(filepath.Clean(word))
		if !inside || !t.root.hides(path) || inCache(path) {
			continue
		}
		if info, err := os.Lstat(word); err == nil && info.Mode().IsRegular() && info.Mode()&0o100 == 0 {
			paths = append(paths, path)
		}
	}
	return paths
}

func inCache(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if caches[name] {
			return true
		}
	}
	return false
}
