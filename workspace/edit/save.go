package edit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Save gives path its new content all at once, so that a full disk or a crash
// leaves the old content whole. An existing file keeps its mode, its extended attributes
// and, if this process may give it away, its owner; a new one gets mode, less the umask.
func Save(path string, raw []byte, mode fs.FileMode) error {
	return saveIf(path, raw, mode, func() error { return nil })
}

// saveIf is Save with a last check, made once the slow part is over.
func saveIf(path string, raw []byte, mode fs.FileMode, check func() error) error {
	staged, err := stage(path, raw, mode)
	if err != nil {
		return err
	}
	if err = check(); err == nil {
		err = os.Rename(staged, path)
	}
	if err != nil {
		_ = os.Remove(staged)
	}
	return err
}

// stage puts raw on the disk, in a new file beside path that could take its place.
func stage(path string, raw []byte, mode fs.FileMode) (string, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	old, err := os.Lstat(path)
	replacing := err == nil && old.Mode().IsRegular()
	if replacing {
		mode = 0o600 // until it has the old file's
	}
	f, err := os.OpenFile(filepath.Join(dir, ".hearth-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	if _, err = f.Write(raw); err == nil && replacing {
		err = copyAttributes(f, path)
	}
	if err == nil && replacing {
		err = resemble(f, old) // after the write, which would clear a set-user-ID bit
	}
	if err == nil {
		err = f.Sync() // or a power cut may leave the new name on an empty file
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}

var errRaced = errors.New("someone else wrote it at the same moment; read it again")

// save replaces the content of the file that doc was loaded from, or creates
// it if there was none.
func (doc document) save(path, name string, raw []byte) error {
	unchanged := func() error {
		now, err := os.Stat(path)
		switch {
		case doc.info == nil && errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case doc.info == nil || !os.SameFile(now, doc.info) || now.Size() != doc.info.Size() || !now.ModTime().Equal(doc.info.ModTime()):
			return errRaced
		}
		return nil
	}
	var err error
	if doc.info != nil && hardLinked(doc.info) {
		err = saveLinked(path, doc.raw, raw, unchanged)
	} else {
		err = saveIf(path, raw, 0o666, unchanged)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errRaced), errors.As(err, new(tornError)):
		return fmt.Errorf("%s: %w", name, err)
	}
	return fmt.Errorf("%w; the file is as it was", Explain(name, err))
}

// A tornError means that a write in place failed, and could not be undone.
type tornError struct {
	cause error
	spare string
}

func (e tornError) Error() string {
	return fmt.Sprintf("it is half written (%v); its old content is beside it in %s, so free some space and copy that over it", e.cause, e.spare)
}

// saveLinked writes in place, since a rename would part a file from its other
// hard links. That is not atomic, so a spare copy of the old content is on the
// disk for as long as it takes.
func saveLinked(path string, old, raw []byte, check func() error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	spare, err := stage(path, old, 0o600)
	if err != nil {
		return err
	}
	if err = check(); err == nil {
		if err = overwrite(f, raw); err != nil && overwrite(f, old) != nil {
			return tornError{err, filepath.Base(spare)}
		}
	}
	_ = os.Remove(spare)
	return err
}

// overwrite truncates last, so that the old content's blocks are still the file's if it must go back.
func overwrite(f *os.File, raw []byte) error {
	if _, err := f.WriteAt(raw, 0); err != nil {
		return err
	}
	if err := f.Truncate(int64(len(raw))); err != nil {
		return err
	}
	return f.Sync()
}
