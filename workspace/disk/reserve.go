package disk

import (
	"errors"
	"io/fs"
	"os"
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
	free, err := r.room()
	return err == nil && free/2 < r.Size, err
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
