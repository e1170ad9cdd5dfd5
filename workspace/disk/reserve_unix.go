//go:build unix

package disk

import (
	"os"
	"path/filepath"
	"syscall"
)

// Space returns the free bytes of the disk that holds dir, and its size.
func Space(dir string) (free, size int64, err error) {
	var volume syscall.Statfs_t
	err = syscall.Statfs(dir, &volume)
	block := int64(volume.Bsize) //nolint:unconvert // the types differ between systems
	return int64(volume.Bavail) * block, int64(volume.Blocks) * block, err
}

// room returns the bytes that would be free without the reserve.
func (r Reserve) room() (int64, error) {
	var volume syscall.Statfs_t
	if err := syscall.Statfs(filepath.Dir(r.Path), &volume); err != nil {
		return 0, err
	}
	free := int64(volume.Bavail) * int64(volume.Bsize) //nolint:unconvert // the types differ between systems
	if info, err := os.Stat(r.Path); err == nil {
		free += info.Sys().(*syscall.Stat_t).Blocks * 512
	}
	return free, nil
}
