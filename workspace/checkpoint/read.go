package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"hearth/workspace/panics"
)

// storeUnread reads and stores the files and links that have changed, or that the store has lost.
func (sc *scan) storeUnread(ctx context.Context) error {
	var next atomic.Int64
	read := func() {
		var buffer bytes.Buffer
		for i := next.Add(1) - 1; i < int64(len(sc.unread)) && ctx.Err() == nil; i = next.Add(1) - 1 {
			sc.storeLeaf(sc.unread[i], &buffer)
		}
	}
	var readers sync.WaitGroup
	for range min(parallelism(), len(sc.unread)) - 1 {
		readers.Go(func() {
			defer panics.Handle(sc.fail)
			read()
		})
	}
	read()
	readers.Wait()
	return context.Cause(ctx)
}

// storeLeaf keeps the stamp from before the reading, which a change meanwhile makes stale.
func (sc *scan) storeLeaf(n unread, buffer *bytes.Buffer) {
	buffer.Reset()
	err := sc.readLeaf(n, buffer)
	switch {
	case err != nil:
		sc.miss(n.node, err)
	case int64(buffer.Len()) > sc.limits.file:
		n.entry = entry{kind: tooLarge}
	default:
		if n.hash, err = sc.objects.put(buffer.Bytes()); err != nil {
			sc.fail(storeError(err))
		}
	}
}

func storeError(err error) error {
	if noRoom(err) {
		err = errors.New("the server's disk is full")
	}
	return fmt.Errorf("store a checkpoint: %w", err)
}

func (sc *scan) readLeaf(n unread, into *bytes.Buffer) error {
	if n.kind == link {
		target, err := os.Readlink(sc.absolute(n.path))
		into.WriteString(target)
		return err
	}
	f, err := openBelow(sc.top, n.path, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	into.Grow(int(n.Size) + bytes.MinRead)
	return readRegular(f, into, sc.limits.file)
}

// shown returns a path as listings give it.
func shown(path string, isDir bool) string {
	if isDir {
		return path + "/"
	}
	return path
}

// openBelow opens a path for reading. If something else has taken its place
// since it was listed, it neither follows a link nor waits on a FIFO.
func openBelow(top *os.File, path string, flags int) (*os.File, error) {
	var fd int
	err := retry(func() (err error) {
		fd, err = unix.Openat(
			int(top.Fd()),
			"./"+path,
			flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC,
			0,
		)
		return err
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), filepath.Join(top.Name(), path)), nil
}

// readRegular reads a regular file, up to one byte more than limit.
func readRegular(f *os.File, into *bytes.Buffer, limit int64) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	_, err = into.ReadFrom(io.LimitReader(f, limit+1))
	return err
}

// retry repeats a system call that a signal interrupts, as package os does.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
