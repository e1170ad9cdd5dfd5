//go:build unix

package disk

import (
	"os"
	"path/filepath"
	"syscall"
)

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
