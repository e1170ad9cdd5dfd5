//go:build !linux

package checkpoint

import (
	"golang.org/x/sys/unix"

	"hearth/workspace/disk"
)

// statAt describes an entry of an open folder, and follows no link. The mode includes the type.
func statAt(dir int, name string) (s status, mode uint32, err error) {
	var st unix.Stat_t
	err = retry(func() error { return unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) })
	s.Stamp = disk.StampOf(&st)
	s.IsDir = st.Mode&unix.S_IFMT == unix.S_IFDIR
	s.Linked = !s.IsDir && st.Nlink > 1
	s.IsProgram = st.Mode&unix.S_IFMT == unix.S_IFREG && st.Mode&0o100 != 0
	return s, uint32(st.Mode), err
}
