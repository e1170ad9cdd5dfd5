package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A Reserve is a file that holds nothing but space. Watching the free space is
// not enough, since a disk can fill between two looks. Once the writers have
// been stopped, giving the file up is sure to leave room.
type Reserve struct {
	Path string
	Size int64
}

// Low reports whether the disk lacks room for the reserve, and as much again.
// Holding or releasing the reserve does not change the answer.
func (r Reserve) Low() (bool, error) {
	var volume syscall.Statfs_t
	if err := syscall.Statfs(filepath.Dir(r.Path), &volume); err != nil {
		return false, err
	}
	free := int64(volume.Bavail) * int64(volume.Bsize) //nolint:unconvert // the types differ between systems
	if info, err := os.Stat(r.Path); err == nil {
		free += info.Sys().(*syscall.Stat_t).Blocks * 512
	}
	return free/2 < r.Size, nil
}

// Hold takes the space.
func (r Reserve) Hold() error {
	f, err := os.OpenFile(r.Path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(f.Truncate(r.Size), allocate(f, r.Size), f.Close())
}

// Release gives the space back.
func (r Reserve) Release() error {
	if err := os.Remove(r.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
