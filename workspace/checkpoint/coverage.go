package checkpoint

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hearth/workspace/authors"
)

const (
	gitName = ".git"
	// tempPrefix, and then a rand.Text, name a file that the worker is about to rename into place.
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

// outputs are the usual names of the folders that builds delete and make anew.
var outputs = map[string]bool{
	"dist":     true,
	"build":    true,
	"out":      true,
	"target":   true,
	"bin":      true,
	"obj":      true,
	"coverage": true,
}

func isTemporary(name string) bool {
	random, ok := strings.CutPrefix(name, tempPrefix)
	return ok && len(random) == 26 && strings.Trim(random, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}

// isBuilt reports whether an ignored entry is taken for the product of a build, whose loss is no loss.
func isBuilt(path string, st status) bool {
	_, name := split(path)
	return inCache(path) || st.IsDir && outputs[name] || st.IsProgram ||
		slices.Contains([]string{".o", ".a", ".so"}, filepath.Ext(name))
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

// namedIn returns the ignored files that a shell line names, which it may be about to change. A name may have
// wildcards, and may start from a folder that the line changes to. Programs and caches are not among them.
func (t *tracker) namedIn(command string) (paths []string) {
	const maxFiles, maxBytes = 1000, 64 << 20
	var bytes int64
	dirs, words := []string{t.dir}, authors.Words(command)
	for i, word := range words {
		for _, dir := range dirs {
			name := filepath.Join(dir, word)
			if filepath.IsAbs(word) {
				name = filepath.Clean(word)
			}
			if i > 0 && words[i-1] == "cd" && dir == dirs[len(dirs)-1] {
				dirs = []string{t.dir, name}
			}
			for _, file := range t.hiddenMatches(name) {
				info, err := os.Lstat(file)
				if err != nil || !info.Mode().IsRegular() || info.Size() > t.store.limits.file {
					continue
				}
				if info.Mode()&0o100 != 0 && info.Size() > maxSmallIgnored { // few scripts are so large
					continue
				}
				if bytes += info.Size(); bytes > maxBytes || len(paths) == maxFiles {
					return paths
				}
				path, _ := t.relative(file)
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// hiddenMatches returns the files that a pattern matches, if it is for a place that is ignored and is no cache.
func (t *tracker) hiddenMatches(pattern string) []string {
	path, inside := t.relative(pattern)
	if !inside || inCache(path) {
		return nil
	}
	dir, name := split(path)
	wild := strings.ContainsAny(name, "*?")
	switch {
	case t.root.hides(path) && !wild:
		return []string{pattern}
	case t.root.hides(path):
		matches, _ := filepath.Glob(pattern)
		return matches
	case !wild || t.root.find(dir) == nil:
		return nil
	}
	var matches []string
	for _, n := range t.root.find(dir).children {
		if n.kind != ignored {
			continue
		}
		if ok, _ := filepath.Match(name, n.name); ok {
			matches = append(matches, filepath.Join(t.dir, dir, n.name))
		}
	}
	return matches
}

func inCache(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if caches[name] {
			return true
		}
	}
	return false
}
