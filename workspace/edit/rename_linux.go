package edit

import (
	"errors"

	"golang.org/x/sys/unix"
)

// renameToNew renames, unless to exists.
func renameToNew(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) { // as on NFS
		return claimAndRename(from, to)
	}
	return err
}
