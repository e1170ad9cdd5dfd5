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
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"hearth/workspace/disk"
	"hearth/workspace/wire"
)

const (
	// A file of up to maxHeld is read whole, up to rereads times, until it holds still.
	maxHeld = 4 << 20
	rereads = 3
	// maxHoles bounds the zeros that stand for a parcel's holes, which cost their owner no disk.
	maxHoles = 1 << 30
	maxNames = 20
)

type inode struct{ device, number uint64 }

// A linked file is one with more names than the parcel has had so far.
type linked struct {
	name  string
	stamp disk.Stamp // tells it from a later file that has its number
}

type packer struct {
	ctx    context.Context
	out    *tar.Writer
	buffer []byte
	linked map[inode]linked
	holes  int64
	packed wire.Packed
	err    error // ends the parcel; what is wrong with one file does not
}

// Pack writes the parcel of some folders. It follows no link in them, and passes
// over sockets, pipes, devices, what is mounted read-only, and what vanishes meanwhile.
func Pack(ctx context.Context, folders Folders, to io.Writer) (wire.Packed, error) {
	p := &packer{ctx: ctx, out: tar.NewWriter(to), buffer: make([]byte, maxHeld+1)}
	for _, top := range tops {
		p.linked = map[inode]linked{} // in a sandbox each is a mount, and no link can be made across
		p.entry(unix.AT_FDCWD, folders[top]+"/", top)
	}
	if p.err != nil {
		return wire.Packed{}, p.err
	}
	return p.packed, p.out.Close()
}

// entry packs what a folder has under name, as path.
func (p *packer) entry(folder int, name, path string) {
	if p.err == nil {
		p.err = context.Cause(p.ctx)
	}
	if p.err != nil {
		return
	}
	var err error
	for range rereads {
		if err = p.try(folder, name, path); !errors.Is(err, errReplaced) {
			break
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		note(&p.packed.Missed, fmt.Sprintf("%.200q (%v)", path, err))
	}
}

var errReplaced = errors.New("it keeps being replaced")

func (p *packer) try(folder int, name, path string) error {
	var st unix.Stat_t
	if err := unix.Fstatat(folder, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	switch kind := st.Mode & unix.S_IFMT; {
	case len(path) > maxPath:
		return fmt.Errorf("its path is over the limit of %d bytes", maxPath)
	case kind == unix.S_IFDIR:
		return p.folder(folder, name, path, &st)
	case kind == unix.S_IFREG:
		return p.file(folder, name, path, &st)
	case kind == unix.S_IFLNK:
		n, err := unix.Readlinkat(folder, name, p.buffer[:maxPath])
		if err != nil {
			return replaced(err)
		}
		p.header(tar.Header{Typeflag: tar.TypeSymlink, Name: path, Linkname: string(p.buffer[:n])}, &st)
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

func (p *packer) folder(parent int, name, path string, st *unix.Stat_t) error {
	f, shut, err := open(parent, name, st, unix.O_DIRECTORY, unix.S_IRUSR|unix.S_IXUSR)
	if err != nil {
		return err
	}
	defer f.Close()
	defer shut()
	fd := int(f.Fd())
	// A disk that has turned read-only is all the more worth saving, so only a mount within one is passed over.
	if parent != unix.AT_FDCWD && readOnly(fd) && !readOnly(parent) {
		return nil
	}
	names, err := f.Readdirnames(-1)
	slices.SortFunc(names, compare)
	p.header(tar.Header{Typeflag: tar.TypeDir, Name: path + "/"}, st)
	for _, name := range slices.Compact(names) { // one that is renamed meanwhile can be listed twice
		p.entry(fd, name, path+"/"+name)
	}
	return err
}

func readOnly(fd int) bool {
	const flag = 1 // ST_RDONLY, or MNT_RDONLY
	var volume unix.Statfs_t
	return unix.Fstatfs(fd, &volume) == nil && volume.Flags&flag != 0
}

func (p *packer) file(folder int, name, path string, st *unix.Stat_t) error {
	f, shut, err := open(folder, name, st, 0, unix.S_IRUSR)
	if err != nil {
		return err
	}
	defer f.Close()
	shut()
	if err := unix.Fstat(int(f.Fd()), st); err != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return errors.Join(err, errReplaced)
	}
	id := inode{uint64(st.Dev), st.Ino} //nolint:unconvert // the types differ between systems
	if first, ok := p.linked[id]; ok && first.stamp == contentStamp(st) {
		p.header(tar.Header{Typeflag: tar.TypeLink, Name: path, Linkname: first.name}, st)
		return nil
	}
	holes := holesIn(f, st)
	if p.holes+holes > maxHoles {
		return fmt.Errorf("it is sparse, and the holes in a user's files may add up to %s", disk.Size(maxHoles))
	}
	p.holes += holes
	still, err := p.content(f, path, st)
	if err == nil && !still {
		note(&p.packed.Changed, fmt.Sprintf("%.200q", path))
	}
	if err == nil && st.Nlink > 1 {
		p.linked[id] = linked{path, contentStamp(st)}
	}
	return err
}

// contentStamp leaves out the time of change, which a new name or mode moves too.
func contentStamp(st *unix.Stat_t) disk.Stamp {
	return disk.Stamp{Size: st.Size, Modified: st.Mtim.Nano()}
}

// content packs an open file, and reports whether that held still meanwhile.
func (p *packer) content(f *os.File, path string, st *unix.Stat_t) (still bool, _ error) {
	look := func() bool {
		before := contentStamp(st)
		return unix.Fstat(int(f.Fd()), st) == nil && contentStamp(st) == before
	}
	for try := 1; st.Size <= maxHeld; try++ {
		n, err := f.ReadAt(p.buffer[:st.Size], 0)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if still = look(); still || try == rereads {
			if p.header(tar.Header{Typeflag: tar.TypeReg, Name: path, Size: int64(n)}, st); p.err == nil {
				_, p.err = p.out.Write(p.buffer[:n])
			}
			return still, nil
		}
	}
	p.header(tar.Header{Typeflag: tar.TypeReg, Name: path, Size: st.Size}, st)
	var (
		done int64
		err  error
	)
	for done < st.Size && err == nil && p.err == nil {
		var n int
		n, err = f.ReadAt(p.buffer[:min(st.Size-done, 1<<20)], done)
		done += int64(n)
		if _, p.err = p.out.Write(p.buffer[:n]); p.err == nil {
			p.err = context.Cause(p.ctx)
		}
	}
	if p.err == nil {
		p.err = Fill(p.out, st.Size-done)
	}
	if err == nil || errors.Is(err, io.EOF) {
		return err == nil && look(), nil
	}
	return false, fmt.Errorf("zeros stand for all after byte %d: %w", done, err)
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
