// Package disk measures and removes trees of files, and keeps space in reserve.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Usage returns the bytes of disk that some folders take. It follows no link,
// and counts a file with several names once.
func Usage(ctx context.Context, dirs ...string) (int64, error) {
	t := tally{ctx: ctx, linked: map[uint64]bool{}}
	for _, dir := range dirs {
		if root, err := os.OpenRoot(dir); err == nil {
			t.folder(root)
		}
	}
	return t.bytes, context.Cause(ctx)
}

type tally struct {
	ctx    context.Context
	bytes  int64
	linked map[uint64]bool // by inode
}

// folder adds up what is in root, and closes it. Files come and go meanwhile, so errors are expected.
func (t *tally) folder(root *os.Root) {
	defer root.Close()
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, e := range entries {
		info, err := e.Info()
		if err != nil || t.ctx.Err() != nil {
			continue
		}
		stat := info.Sys().(*syscall.Stat_t)
		if !info.IsDir() && stat.Nlink > 1 {
			if t.linked[stat.Ino] {
				continue
			}
			t.linked[stat.Ino] = true
		}
		if t.bytes += stat.Blocks * 512; info.IsDir() {
			t.descend(root, info)
		}
	}
}

func (t *tally) descend(root *os.Root, info fs.FileInfo) {
	const readable = 0o500
	if mode := info.Mode(); mode&readable != readable && root.Chmod(info.Name(), mode|readable) == nil {
		defer root.Chmod(info.Name(), mode) //nolint:errcheck // it has been removed meanwhile
	}
	if sub, err := root.OpenRoot(info.Name()); err == nil {
		t.folder(sub)
	}
}

// RemoveAll is [os.RemoveAll], for a tree that may hold read-only folders, as Go's module cache does.
func RemoveAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), filepath.Base(dir), func(path string, e fs.DirEntry, _ error) error {
		if e != nil && e.IsDir() {
			_ = root.Chmod(path, 0o700) // what this cannot mend, the removal reports
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Size returns a number of bytes in a few characters.
func Size(bytes int64) string {
	value, units := float64(bytes), []string{"B", "KB", "MB", "GB", "TB"}
	for ; value >= 1024 && len(units) > 1; units = units[1:] {
		value /= 1024
	}
	if value < 10 && value != float64(int(value)) {
		return fmt.Sprintf("%.1f %s", value, units[0])
	}
	return fmt.Sprintf("%.0f %s", value, units[0])
}
