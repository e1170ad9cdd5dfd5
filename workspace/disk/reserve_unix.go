//go:build unix

package disk

import "syscall"

// Space returns the free bytes of the disk that holds dir, and its size.
func Space(dir string) (free, size int64, err error) {
	var volume syscall.Statfs_t
	err = syscall.Statfs(dir, &volume)
	block := int64(volume.Bsize) //nolint:unconvert // the types differ between systems
	return int64(volume.Bavail) * block, int64(volume.Blocks) * block, err
}

// bytesOnDiskOf returns the space that a file takes, if it is on the disk that holds dir.
func bytesOnDiskOf(path, dir string) int64 {
	var file, folder syscall.Stat_t
	if syscall.Stat(path, &file) != nil || syscall.Stat(dir, &folder) != nil || file.Dev != folder.Dev {
		return 0
	}
	return file.Blocks * 512
}
