package checkpoint

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hearth/workspace/wire"
)

// A fixture is a workspace and a store. Its methods take paths from the workspace.
type fixture struct {
	*Store
	t    testing.TB
	work string
}

func setup(t testing.TB, files ...string) *fixture {
	t.Helper()
	f := &fixture{New(t.TempDir()), t, scratch(t)}
	f.write(files...)
	return f
}

// scratch returns a folder that is cleaned up even if parts of it are read-only.
func scratch(t testing.TB) string {
	dir := t.TempDir()
	t.Cleanup(func() { unlockAll(dir) })
	return dir
}

func unlockAll(dir string) {
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.work, name) }

// restart replaces the store with what a new worker would have.
func (f *fixture) restart() {
	limits := f.limits
	f.Store = New(f.dir)
	f.limits = limits
}

// write takes names and contents in turn.
func (f *fixture) write(files ...string) {
	f.t.Helper()
	for pair := range slices.Chunk(files, 2) {
		must(f.t, os.MkdirAll(filepath.Dir(f.path(pair[0])), 0o755))
		must(f.t, os.WriteFile(f.path(pair[0]), []byte(pair[1]), 0o644))
	}
}

func (f *fixture) remove(name string) {
	f.t.Helper()
	must(f.t, os.RemoveAll(f.path(name)))
}

const gone = "(no such file)"

// want takes names and contents in turn.
func (f *fixture) want(files ...string) {
	f.t.Helper()
	for pair := range slices.Chunk(files, 2) {
		got, err := os.ReadFile(f.path(pair[0]))
		if os.IsNotExist(err) {
			got = []byte(gone)
		}
		if string(got) != pair[1] {
			f.t.Errorf("%s holds %.80q (%v), want %.80q", pair[0], got, err, pair[1])
		}
	}
}

func (f *fixture) take() wire.Checkpoint {
	f.t.Helper()
	c, err := f.Snapshot(f.t.Context(), f.work)
	must(f.t, err)
	return c
}

func (f *fixture) restoreFrom(now, tree string, spans ...wire.Span) wire.Restoration {
	f.t.Helper()
	r, err := f.Restore(f.t.Context(), f.work, wire.RestoreArgs{Tree: tree, Now: now, Spans: spans})
	must(f.t, err)
	return r
}

func (f *fixture) rewind(tree string, spans ...wire.Span) wire.Restoration {
	f.t.Helper()
	return f.restoreFrom(f.take().Tree, tree, spans...)
}

func (f *fixture) patch(spans ...wire.Span) string {
	f.t.Helper()
	var out bytes.Buffer
	must(f.t, f.Patch(f.t.Context(), spans, &out))
	return out.String()
}

func span(before, after string) wire.Span { return wire.Span{Before: before, After: after} }

func wantListing(t testing.TB, what string, got wire.Listing, names ...string) {
	t.Helper()
	if !slices.Equal(got.Names, names) || got.Omitted != 0 {
		t.Errorf("%s: %q and %d more, want %q", what, got.Names, got.Omitted, names)
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one with %q", err, words)
	}
}

// noise returns bytes that do not deflate.
func noise(seed, size int) string {
	out := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(out)
	return string(out)
}

// An item is an entry as the tests see it, with no help from the package.
type item struct {
	mode    fs.FileMode
	content string
}

func survey(t testing.TB, dir string) map[string]item {
	t.Helper()
	items := map[string]item{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		it := item{mode: info.Mode()}
		if info.Mode().IsRegular() {
			var raw []byte
			raw, err = os.ReadFile(path)
			it.content = string(raw)
		} else if info.Mode()&fs.ModeSymlink != 0 {
			it.content, err = os.Readlink(path)
		}
		items[path[len(dir)+1:]] = it
		return err
	}))
	return items
}

func wantItems(t testing.TB, what string, got, want map[string]item) {
	t.Helper()
	var wrong []string
	for path, w := range want {
		if g, ok := got[path]; !ok || g != w {
			wrong = append(wrong, fmt.Sprintf("%q is %v %.60q (there: %t), want %v %.60q", path, g.mode, g.content, ok, w.mode, w.content))
		}
	}
	for path := range got {
		if _, ok := want[path]; !ok {
			wrong = append(wrong, fmt.Sprintf("%q should not be there", path))
		}
	}
	if wrong != nil {
		t.Fatalf("%s:\n%s", what, strings.Join(wrong, "\n"))
	}
}
