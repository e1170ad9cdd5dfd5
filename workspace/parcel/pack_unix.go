//go:build unix

package parcel

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"hearth/workspace/disk"
	"hearth/workspace/wire"
)

const (
	// maxReplacements bounds the attempts at a name that keeps getting another kind of thing.
	maxReplacements = 3
	// maxStall is how far the packer lets itself fall behind [wire.MinPackRate] by waiting for files that are in use.
	// The daemon gives up at 2 minutes.
	maxStall = 90 * time.Second
	// maxHoles bounds the zeros that stand for a parcel's holes, which cost their owner no disk.
	maxHoles = 1 << 30
	maxNames = 20
	// workingNotes is where the store of checkpoints overwrites a line at each of a session's steps. Any of those lines
	// will do, and the store passes over one that is torn.
	workingNotes = State + "/checkpoints/working/"
)

// A linked file is one with more names than the parcel has had so far.
type linked struct {
	name  string
	stamp disk.Stamp // tells it from a later file that has its number
}

type packer struct {
	ctx     context.Context
	folders Folders
	copier  DatabaseCopier
	out     *tar.Writer

	buffer, spare []byte
	linked        map[inode]linked
	met           []inode // every file and folder that has been packed, named, or left out on purpose
	holes         int64
	stalled       time.Duration // how far stalls have put it behind [wire.MinPackRate]
	packed        wire.Packed
	err           error // ends the parcel; what is wrong with one file does not
}

// A directory is an open folder whose entries are being packed.
type directory struct {
	fd         int
	names      []string    // as they were listed, in the order of [compare]
	repository *repository // the git folder that it is part of, or nil
	omitted    []string    // the names of files that are not to be packed
	whenPacked []func()    // run after its last entry
}

func (d *directory) lists(name string) bool {
	_, found := slices.BinarySearchFunc(d.names, name, compare)
	return found
}

func (d *directory) omit(name string) {
	if d.lists(name) {
		d.omitted = append(d.omitted, name)
	}
}

// stamp returns the stamp of a regular file below the folder, or zero if there is none.
func (d *directory) stamp(path string) disk.Stamp {
	var st unix.Stat_t
	if unix.Fstatat(d.fd, path, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return disk.Stamp{}
	}
	stamp := contentStamp(&st)
	stamp.Inode = st.Ino
	return stamp
}

// Pack writes the parcel of some folders. It follows no link in them, and passes
// over sockets, pipes, devices, what is mounted read-only, and what vanishes meanwhile.
// Whatever it cannot copy soundly because it is being changed, it names in Changed. Whatever it
// cannot read, or misses because that is moved meanwhile, it names in Missed.
func Pack(ctx context.Context, folders Folders, copier DatabaseCopier, to io.Writer) (wire.Packed, error) {
	p := &packer{ctx: ctx, folders: folders, copier: copier, out: tar.NewWriter(to)}
	p.buffer, p.spare = make([]byte, maxHeld+1), make([]byte, maxHeld+1)
	_ = os.Remove(filepath.Join(folders[State], scratchName)) // a worker that was killed may have left it
	start := markStart()
	for _, top := range tops {
		p.linked = map[inode]linked{} // in a sandbox each is a mount, and no link can be made across
		p.entry(&directory{fd: unix.AT_FDCWD}, folders[top]+"/", top)
	}
	if p.err != nil {
		return wire.Packed{}, p.err
	}
	p.noteMoved(start)
	return p.packed, p.out.Close()
}

// entry packs what a folder has under name, as path.
func (p *packer) entry(in *directory, name, path string) {
	if p.err == nil {
		p.err = context.Cause(p.ctx)
	}
	if p.err != nil {
		return
	}
	var (
		st  unix.Stat_t
		err error
	)
	for range maxReplacements {
		if err = p.try(in, name, path, &st); !errors.Is(err, errReplaced) {
			break
		}
	}
	if !errors.Is(err, fs.ErrNotExist) {
		p.met = append(p.met, inodeOf(&st))
	}
	switch {
	case err == nil:
	case !errors.Is(err, fs.ErrNotExist):
		note(&p.packed.Missed, fmt.Sprintf("%.200q (%v)", path, err))
	case in.repository != nil && isPack(name):
		in.repository.lostPack = true
	}
}

func (p *packer) noteChanged(path, detail string) {
	if detail != "" {
		detail = " (" + detail + ")"
	}
	note(&p.packed.Changed, fmt.Sprintf("%.200q%s", path, detail))
}

// stall does something slow during which nothing is sent. Its context ends after limit, or sooner if the packer is
// too far behind.
func (p *packer) stall(limit time.Duration, slow func(context.Context) error) error {
	limit = max(min(limit, maxStall-p.stalled), 0)
	cause := fmt.Errorf("that takes over the %s that a backup has for it", limit.Round(time.Second))
	ctx, cancel := context.WithTimeoutCause(p.ctx, limit, cause)
	defer cancel()
	start := time.Now()
	err := slow(ctx)
	p.stalled += time.Since(start)
	return err
}

// write sends some of a file's content.
func (p *packer) write(content []byte) {
	if p.err == nil {
		_, p.err = p.out.Write(content)
	}
	if p.err == nil {
		p.err = context.Cause(p.ctx)
	}
	p.stalled = max(p.stalled-time.Duration(len(content))*time.Second/wire.MinPackRate, 0)
}

var errReplaced = errors.New("it keeps being replaced")

// try is one attempt at an entry. It leaves what it found there in st.
func (p *packer) try(in *directory, name, path string, st *unix.Stat_t) error {
	if err := unix.Fstatat(in.fd, name, st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	switch kind := st.Mode & unix.S_IFMT; {
	case len(path) > maxPath:
		return fmt.Errorf("its path is over the limit of %d bytes", maxPath)
	case kind == unix.S_IFDIR:
		return p.folder(in, name, path, st)
	case kind == unix.S_IFREG && (slices.Contains(in.omitted, name) || in.repository != nil && isGitScratch(name)):
	case kind == unix.S_IFREG:
		return p.file(in, name, path, st)
	case kind == unix.S_IFLNK:
		n, err := unix.Readlinkat(in.fd, name, p.buffer[:maxPath])
		if err != nil {
			return replaced(err)
		}
		p.header(tar.Header{Typeflag: tar.TypeSymlink, Name: path, Linkname: string(p.buffer[:n])}, st)
	}
	return nil
}

// replaced explains an error that means that a name now has another kind of thing.
func replaced(err error) error {
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ENXIO) {
		return errReplaced
	}
	return err
}

func (p *packer) header(h tar.Header, st *unix.Stat_t) {
	if h.Format, h.Mode, h.ModTime = tar.FormatPAX, int64(st.Mode&^unix.S_IFMT), time.Unix(st.Mtim.Unix()); p.err == nil {
		p.err = p.out.WriteHeader(&h)
	}
}

// open opens what its owner may have locked themselves out of. It has the access until shut is called.
func open(folder int, name string, st *unix.Stat_t, flags int, access uint32) (f *os.File, shut func(), err error) {
	mode := uint32(st.Mode &^ unix.S_IFMT) //nolint:unconvert // the types differ between systems
	shut = func() {}
	if mode&access != access && unix.Faccessat(folder, name, access>>6, 0) != nil && unix.Fchmodat(folder, name, mode|access, 0) == nil {
		shut = func() { _ = unix.Fchmodat(folder, name, mode, 0) } // if this is refused, it has gone
	}
	fd, err := unix.Openat(folder, name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		shut()
		return nil, nil, replaced(err)
	}
	return os.NewFile(uintptr(fd), name), shut, nil
}

func (p *packer) folder(parent *directory, name, path string, st *unix.Stat_t) error {
	f, shut, err := open(parent.fd, name, st, unix.O_DIRECTORY, unix.S_IRUSR|unix.S_IXUSR)
	if err != nil {
		return err
	}
	defer f.Close()
	defer shut()
	fd := int(f.Fd())
	if isReadOnlyMount(parent.fd, fd) {
		return nil
	}
	d := &directory{fd: fd}
	err = d.list(f)
	if parent.repository != nil && parent.repository.owns(parent, name, d) {
		d.repository = parent.repository
	}
	if d.isGitFolder() {
		d.repository = newRepository(d)
		if _, err = f.Seek(0, io.SeekStart); err == nil { // whatever gc did before that moment must be in the listing
			err = d.list(f)
		}
		d.whenPacked = append(d.whenPacked, func() {
			if d.repository.repacked() {
				p.noteChanged(path, "a git repository that was repacked meanwhile, as git gc does")
			}
		})
	}
	p.header(tar.Header{Typeflag: tar.TypeDir, Name: path + "/"}, st)
	for _, name := range d.names {
		p.entry(d, name, path+"/"+name)
	}
	for _, check := range d.whenPacked {
		check()
	}
	return err
}

func (d *directory) list(f *os.File) error {
	names, err := f.Readdirnames(-1)
	slices.SortFunc(names, compare)
	d.names = slices.Compact(names) // one that is renamed meanwhile can be listed twice
	return err
}

// isReadOnlyMount reports whether a folder is to be passed over. A whole disk that has turned read-only is not: it is
// all the more worth saving.
func isReadOnlyMount(parent, folder int) bool {
	return parent != unix.AT_FDCWD && readOnly(folder) && !readOnly(parent)
}

func readOnly(fd int) bool {
	const flag = 1 // ST_RDONLY, or MNT_RDONLY
	var volume unix.Statfs_t
	return unix.Fstatfs(fd, &volume) == nil && volume.Flags&flag != 0
}

func (p *packer) file(in *directory, name, path string, st *unix.Stat_t) error {
	f, shut, err := open(in.fd, name, st, 0, unix.S_IRUSR)
	if err != nil {
		return err
	}
	defer f.Close()
	shut()
	if err := unix.Fstat(int(f.Fd()), st); err != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return errors.Join(err, errReplaced)
	}
	id := inodeOf(st)
	if first, ok := p.linked[id]; ok && first.stamp == contentStamp(st) {
		p.header(tar.Header{Typeflag: tar.TypeLink, Name: path, Linkname: first.name}, st)
		return nil
	}
	holes := holesIn(f, st)
	if p.holes+holes > maxHoles {
		return fmt.Errorf("it is sparse, and the holes in a user's files may add up to %s", disk.Size(maxHoles))
	}
	p.holes += holes
	sound := true
	if isDatabase(in, name, f) {
		err = p.database(in, name, path, f, st)
	} else {
		sound, err = p.content(f, path, st)
	}
	if err == nil && !sound && !strings.HasPrefix(path, workingNotes) {
		p.noteChanged(path, "")
	}
	if err == nil && st.Nlink > 1 {
		p.linked[id] = linked{path, contentStamp(st)}
	}
	return err
}

// holesIn returns how many of a file's bytes are holes. Its blocks alone cannot tell, on a disk that compresses.
func holesIn(f *os.File, st *unix.Stat_t) int64 {
	if st.Blocks*512 >= st.Size {
		return 0
	}
	holes := st.Size
	for at := int64(0); at < st.Size; {
		start, err := f.Seek(at, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			break
		}
		if err == nil {
			at, err = f.Seek(start, unix.SEEK_HOLE)
		}
		if err != nil {
			return st.Size - st.Blocks*512
		}
		holes -= at - start
	}
	return max(holes, 0)
}

func note(l *wire.Listing, name string) {
	if len(l.Names) == maxNames {
		l.Omitted++
		return
	}
	l.Names = append(l.Names, name)
}
