//go:build unix

package parcel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A file or folder that is moved from where the packer has yet to come to where it has been is in neither place when
// the packer looks. So at the end the folders are walked again, for files that are older than the parcel and that the
// packer never met.

const (
	// clockTick is at least how far the times of files can lag behind the clock.
	clockTick = 20 * time.Millisecond
	// maxMoveSearchTime bounds the second walk.
	maxMoveSearchTime = time.Minute
)

type inode struct{ device, number uint64 }

func inodeOf(st *unix.Stat_t) inode {
	return inode{uint64(st.Dev), st.Ino} //nolint:unconvert // the types differ between systems
}

func compareInodes(a, b inode) int {
	return cmp.Or(cmp.Compare(a.device, b.device), cmp.Compare(a.number, b.number))
}

// markStart returns the present, once no file that is made afterwards can seem to be older.
func markStart() time.Time {
	start := time.Now()
	time.Sleep(clockTick)
	return start
}

// A moveSearch is the second walk.
type moveSearch struct {
	ctx   context.Context
	start time.Time
	met   []inode // sorted
}

// noteMoved names the places that hold files which have escaped the parcel by being moved.
func (p *packer) noteMoved(start time.Time) {
	slices.SortFunc(p.met, compareInodes)
	err := p.stall(maxMoveSearchTime, func(ctx context.Context) error {
		s := moveSearch{ctx: ctx, start: start, met: p.met}
		for _, top := range tops {
			for _, path := range s.entry(unix.AT_FDCWD, p.folders[top]+"/", top, false) {
				note(&p.packed.Missed, fmt.Sprintf("%.200q (something was moved there while the backup ran)", path))
			}
		}
		return context.Cause(ctx)
	})
	if err != nil {
		note(&p.packed.Missed, fmt.Sprintf("any that were moved while the backup ran (to look for them: %v)", err))
	}
}

// entry returns some paths at or below path that have escaped. A folder that the packer never met stands for all that
// is in it. mayBeNew says that the entry may have come to its place since the start.
func (s moveSearch) entry(folder int, name, path string, mayBeNew bool) (escaped []string) {
	var st unix.Stat_t
	if len(path) > maxPath || unix.Fstatat(folder, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return nil
	}
	_, met := slices.BinarySearchFunc(s.met, inodeOf(&st), compareInodes)
	arrived := mayBeNew && !met
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG, unix.S_IFLNK:
		if arrived && !birthTime(folder, name, &st).After(s.start) {
			return []string{path}
		}
	case unix.S_IFDIR:
		changed := !time.Unix(st.Ctim.Unix()).Before(s.start.Add(-time.Second)) // some disks keep whole seconds
		escaped = s.folder(folder, name, path, &st, arrived || changed)
		if arrived && len(escaped) > 0 {
			return []string{path}
		}
	}
	return escaped
}

// folder searches a folder's entries. If none can be new, it need only look at those that are folders.
func (s moveSearch) folder(parent int, name, path string, st *unix.Stat_t, mayHaveNew bool) (escaped []string) {
	f, shut, err := open(parent, name, st, unix.O_DIRECTORY, unix.S_IRUSR|unix.S_IXUSR)
	if err != nil {
		return nil // it has gone, or the packer has named it
	}
	defer f.Close()
	defer shut()
	fd := int(f.Fd())
	if isReadOnlyMount(parent, fd) {
		return nil
	}
	entries, _ := f.ReadDir(-1)
	for _, e := range entries {
		if s.ctx.Err() == nil && (mayHaveNew || e.IsDir()) {
			escaped = append(escaped, s.entry(fd, e.Name(), path+"/"+e.Name(), mayHaveNew)...)
		}
	}
	return escaped
}
