package workspace

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"hearth/workspace/launch"
	"hearth/workspace/remote"
	"hearth/workspace/wire"
)

// probeUser has the folder of trial workers. No user's name starts with a dot.
const probeUser = ".probe"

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
		return Resources{Disk: p.recordedDisk(user).used}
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
	far, err := p.disposeOnHost(remote.Order{Task: remote.Archive, User: user, Name: name})
	if err != nil {
		return "", err
	}
	near, err := launch.Archive(p.opts.Dir, user, name) // which holds their config, wherever they work
	return cmp.Or(far, near), err
}

// Purge stops a user's worker and deletes their folder, following no link.
func (p *Pool) Purge(user string) error {
	defer p.suspend(user)()
	if _, err := p.disposeOnHost(remote.Order{Task: remote.Purge, User: user}); err != nil {
		return err
	}
	return launch.Purge(p.opts.Dir, user)
}

// disposeOnHost does nothing for a user who works on this machine.
func (p *Pool) disposeOnHost(order remote.Order) (place string, err error) {
	host := p.Host(order.User)
	if host.local() {
		return "", nil
	}
	p.slot(order.User).outage.Store(nil)
	switch place, err = remote.Dispose(p.life, host.Way, order); {
	case err != nil:
		return "", fmt.Errorf("%s the files on the host %s: %w (if that is gone for good, take the user out of [[hosts]])", order.Task, host.Name, err)
	case place == "":
		return "", nil
	}
	return host.Name + ":" + place, nil
}

// Probe finds out whether workers can start with these options. Nothing less
// than starting one tells: hosts refuse namespaces in many ways.
func Probe(ctx context.Context, opts Options) (wire.Greeting, error) {
	pool := NewPool(Options{Dir: opts.Dir, Command: opts.Command, Sandbox: opts.Sandbox, Env: opts.Env, Log: slog.New(slog.DiscardHandler)})
	defer pool.Close()
	// Its folder is left, so that on a full disk the next probe still tells the truth.
	return Call(ctx, pool.Machine(probeUser), wire.Hello, wire.None{})
}
