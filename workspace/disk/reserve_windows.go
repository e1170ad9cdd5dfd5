package disk

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// Space returns the free bytes of the disk that holds dir, and its size.
func Space(dir string) (free, size int64, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, 0, err
	}
	var available, total uint64
	err = windows.GetDiskFreeSpaceEx(name, &available, &total, nil)
	return int64(available), int64(total), err
}

// bytesOnDiskOf returns the space that a file takes, if it is on the disk that holds dir.
func bytesOnDiskOf(path, dir string) int64 {
	info, err := os.Stat(path)
	if err != nil || filepath.VolumeName(path) != filepath.VolumeName(dir) {
		return 0
	}
	return info.Size()
}
