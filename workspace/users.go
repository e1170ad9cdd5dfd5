package workspace

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"hearth/workspace/disk"
	"hearth/workspace/wire"
)

// These lie beside the users' folders, so that they are on the same volume. No user's name starts with a dot.
const (
	archiveFolder = ".archive"
	probeUser     = ".probe"
)

// Resources are what a user takes of the host.
type Resources struct {
	Worker bool // whether one runs
	wire.Status
	Disk int64 // as last measured
}

// Resources starts no worker, and does not wait long for one that is busy.
func (p *Pool) Resources(ctx context.Context, user string) Resources {
	w := p.slot(user).live()
	if w == nil {
		return Resources{Disk: p.recordedDisk(user)}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	status, _ := w.inspect(ctx)
	return Resources{Worker: true, Status: status, Disk: w.disk.Load()}
}

// Archive stops a user's worker and moves their folder aside, under a name of
// the caller's. It returns the new place, or "" if there was no folder.
func (p *Pool) Archive(user, name string) (string, error) {
	defer p.suspend(user)()
	if _, err := os.Lstat(p.folder(user)); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	place := filepath.Join(p.opts.Dir, archiveFolder, name)
	if err := os.MkdirAll(filepath.Dir(place), 0o700); err != nil {
		return "", err
	}
	return place, os.Rename(p.folder(user), place)
}

// Purge stops a user's worker and deletes their folder, following no link.
func (p *Pool) Purge(user string) error {
	defer p.suspend(user)()
	return disk.RemoveAll(p.folder(user))
}

// Probe finds out whether workers can start with these options. Nothing less
// than starting one tells: hosts refuse namespaces in many ways.
func Probe(ctx context.Context, opts Options) (wire.Greeting, error) {
	pool := NewPool(Options{Dir: opts.Dir, Command: opts.Command, Sandbox: opts.Sandbox, Env: opts.Env, Log: slog.New(slog.DiscardHandler)})
	defer pool.Close()
	// Its folder is left, so that on a full disk the next probe still tells the truth.
	return Call(ctx, pool.Machine(probeUser), wire.Hello, wire.None{})
}
