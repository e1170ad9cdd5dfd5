package disk

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// room returns the bytes that would be free without the reserve.
func (r Reserve) room() (int64, error) {
	dir, err := windows.UTF16PtrFromString(filepath.Dir(r.Path))
	if err != nil {
		return 0, err
	}
	var free uint64
	if err := windows.GetDiskFreeSpaceEx(dir, &free, nil, nil); err != nil {
		return 0, err
	}
	if info, err := os.Stat(r.Path); err == nil {
		free += uint64(info.Size())
	}
	return int64(free), nil
}
