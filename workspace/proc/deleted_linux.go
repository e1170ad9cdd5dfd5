package proc

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// DeletedBytes returns the space that deleted files still take, on the disks that hold dirs, because one of the
// family's processes has them open. A log that was deleted to make room is often one.
func (f *Family) DeletedBytes(dirs ...string) (bytes int64) {
	var devices []uint64
	for _, dir := range dirs {
		var st unix.Stat_t
		if unix.Stat(dir, &st) == nil {
			devices = append(devices, st.Dev)
		}
	}
	type file struct{ device, inode uint64 }
	counted := map[file]bool{}
	for _, e := range f.descendants() {
		descriptors, _ := os.ReadDir(e.path("fd"))
		for _, d := range descriptors {
			path := e.path("fd/" + d.Name())
			var st unix.Stat_t
			if target, _ := os.Readlink(path); !strings.HasSuffix(target, " (deleted)") || unix.Stat(path, &st) != nil {
				continue
			}
			if id := (file{st.Dev, st.Ino}); st.Nlink == 0 && slices.Contains(devices, st.Dev) && !counted[id] {
				counted[id] = true
				bytes += st.Blocks * 512
			}
		}
	}
	return bytes
}
