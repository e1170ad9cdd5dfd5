package instruct

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"hearth/workspace/disk"
)

// Find returns the paths in a folder that have some names, in any letter case. They
// are in the order of the names, and one that is spelled just so comes before the others.
func Find(dir string, names ...string) (paths []string) {
	if !isDir(dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	for _, name := range names {
		first := len(paths)
		for _, e := range entries {
			if e.Name() == name {
				paths = slices.Insert(paths, first, filepath.Join(dir, name))
			} else if strings.EqualFold(e.Name(), name) {
				paths = append(paths, filepath.Join(dir, e.Name()))
			}
		}
	}
	return paths
}

// maxFindings bounds what a Finder keeps.
const maxFindings = 4096

// A Finder is [Find] for what is looked for at every step: while a folder
// is unchanged, that costs one stat. Its zero value is ready for use.
type Finder struct {
	mu       sync.Mutex
	findings map[search]finding
}

type search struct{ dir, names string }

type finding struct {
	stamp disk.Stamp
	paths []string
}

// Find returns what [Find] would. The caller must not change it.
func (f *Finder) Find(dir string, names ...string) []string {
	var st unix.Stat_t
	now := time.Now()
	if unix.Stat(dir, &st) != nil {
		return nil
	}
	key, stamp := search{dir, strings.Join(names, "/")}, disk.StampOf(&st)
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.findings[key]; known.stamp == stamp {
		return known.paths
	}
	paths := Find(dir, names...)
	if f.findings == nil || len(f.findings) == maxFindings {
		f.findings = map[search]finding{}
	}
	if stamp.Settled(now) {
		f.findings[key] = finding{stamp, paths}
	}
	return paths
}
