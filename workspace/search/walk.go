package search

import (
	"context"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"hearth/workspace/panics"
)

// parallelism is how many goroutines share a job. More gain little, and each has buffers of its own.
func parallelism() int { return min(runtime.GOMAXPROCS(0), 8) }

// An entry is something in a folder that is not ignored.
type entry struct {
	path string
	kind fs.FileMode
	// list, for a folder, reads it once, on whichever goroutine asks first.
	list func() []entry
}

// files yields the path and type of what is neither a folder nor ignored, past
// the file after if one is given. Start itself is searched even if ignored,
// since it was asked for by name.
func (t Tree) files(ctx context.Context, after string) iter.Seq2[string, fs.FileMode] {
	return func(yield func(string, fs.FileMode) bool) {
		if info, err := os.Stat(t.Start); err == nil && !info.IsDir() {
			if after == "" {
				yield(t.Start, info.Mode().Type())
			}
			return
		}
		// The walk itself goes in order, while helpers list the folders that it is coming to.
		ahead := make(chan entry, 256)
		helping, stop := context.WithCancel(ctx)
		var helpers sync.WaitGroup
		defer helpers.Wait()
		defer close(ahead)
		defer stop()
		for range parallelism() - 1 {
			helpers.Go(func() {
				defer panics.Log() // the walk meets the same panic when it asks for that list, and its call fails
				for folder := range ahead {
					if helping.Err() == nil {
						folder.list()
					}
				}
			})
		}
		walk(ctx, listFolder(t.Start, t.ignoresAbove(), after), ahead, yield)
	}
}

func (t Tree) ignoresAbove() (ig Ignores) {
	if below, ok := strings.CutPrefix(t.Start, t.Workspace+"/"); ok {
		dir := t.Workspace
		for part := range strings.SplitSeq(below, "/") {
			ig, dir = ig.Enter(dir), filepath.Join(dir, part)
		}
	}
	return ig
}

func walk(ctx context.Context, entries []entry, ahead chan<- entry, yield func(string, fs.FileMode) bool) bool {
	for _, e := range entries {
		if e.list != nil {
			select {
			case ahead <- e:
			default:
			}
		}
	}
	for i, e := range entries {
		entries[i] = entry{} // or the whole tree would stay in memory
		if ctx.Err() != nil || e.list == nil && !yield(e.path, e.kind) || e.list != nil && !walk(ctx, e.list(), ahead, yield) {
			return false
		}
	}
	return true
}

func listFolder(dir string, above Ignores, after string) []entry {
	all, _ := os.ReadDir(dir) // a folder that cannot be read has nothing to offer
	ignores, prefix := above.EnterListed(dir, all), strings.TrimSuffix(dir, "/")+"/"
	if below, ok := strings.CutPrefix(after, prefix); ok {
		name, _, deeper := strings.Cut(below, "/")
		all = slices.DeleteFunc(all, func(e fs.DirEntry) bool { return e.Name() < name || e.Name() == name && !deeper })
	}
	entries := make([]entry, 0, len(all))
	for _, found := range all {
		path := prefix + found.Name()
		if ignores.Ignored(path, found.IsDir()) {
			continue
		}
		e := entry{path: path, kind: found.Type()}
		if found.IsDir() {
			e.list = sync.OnceValue(func() []entry { return listFolder(path, ignores, after) })
		}
		entries = append(entries, e)
	}
	return entries
}
