package edit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// These run after Move's checks, so here the name was taken in a race.
func TestRenamingReplacesNothing(t *testing.T) {
	kinds := map[string]func(path string) error{
		"file":          func(path string) error { return os.WriteFile(path, nil, 0o600) },
		"empty folder":  func(path string) error { return os.Mkdir(path, 0o700) },
		"dangling link": func(path string) error { return os.Symlink("nowhere", path) },
	}
	for how, rename := range map[string]func(from, to string) error{"native": renameToNew, "portable": claimAndRename} {
		for source, makeSource := range kinds {
			for obstacle, makeObstacle := range kinds {
				dir := t.TempDir()
				from, to := filepath.Join(dir, "from"), filepath.Join(dir, "to")
				if err := errors.Join(makeSource(from), makeObstacle(to)); err != nil {
					t.Fatal(err)
				}
				before, _ := os.Lstat(from)
				if err := rename(from, to); !errors.Is(err, fs.ErrExist) {
					t.Errorf("%s: %s onto %s: got %v", how, source, obstacle, err)
				}
				err := errors.Join(os.Remove(to), rename(from, to))
				after, _ := os.Lstat(to)
				if entries, _ := os.ReadDir(dir); err != nil || !os.SameFile(before, after) || len(entries) != 1 {
					t.Errorf("%s: %s to a free name: got %v, and the folder holds %v", how, source, err, entries)
				}
			}
		}
	}
}
