// Package workspace is the daemon's handle on its users' files and commands.
//
// The daemon opens no user's file and runs no user's command. Each user has a
// worker process that does, started on demand and reached over one byte
// stream. What a worker says is untrusted: it is bounded, and only ever data.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hearth/workspace/disk"
	"hearth/workspace/egress"
	"hearth/workspace/panics"
	"hearth/workspace/sandbox"
	"hearth/workspace/wire"
)

// Main is the workspace that every user has.
const Main = wire.MainWorkspace

// Options say how workers are started. Dir, Command and Log are required.
type Options struct {
	// Dir holds a folder for each user.
	Dir string
	// Command runs worker.Main on the folder that is appended to it.
	Command []string
	Log     *slog.Logger

	// Sandbox, unless it is nil, confines each worker on this machine.
	Sandbox *Sandbox
	// Env holds variables, as NAME=value, that each of those gets.
	Env []string
	// Place, if set, returns the host of a user whose worker does not run on this machine.
	Place func(user string) (Host, bool)
	Link  LinkTiming
	// Admit may refuse to start a user's worker.
	Admit  func(user string) error
	Limits func(user string) Limits
	// Reserve, if it has a size, is kept from the users.
	Reserve disk.Reserve
	// Idle is how long a worker with nothing to do is kept. Zero is for ever.
	Idle time.Duration
	// Tick is how often workers and the disk are looked at. Zero is a second.
	Tick time.Duration
}

// Sandbox says how workers are confined. Its first fields are those of a [sandbox.Plan].
type Sandbox struct {
	Network        sandbox.Network
	Mounts, Hidden []string
	Proxy          *egress.Proxy   // required if the network is proxied
	Cgroup         *sandbox.Cgroup // may be nil
}

// Limits bound what one user takes. Zero is no limit.
type Limits struct {
	Processes              int
	Memory, Disk, FileSize int64
}

// A Pool holds the workers of all users.
type Pool struct {
	opts      Options
	onPort    atomic.Pointer[func(user string, port wire.Port)]
	level     atomic.Int32 // the disk.Level of the reserve
	growth    disk.Growth
	life      context.Context // ends at Close
	endLife   context.CancelCauseFunc
	stopGuard func()
	// watchers call onPort, which may use the pool, so they are not waited for under a slot's lock.
	watchers sync.WaitGroup

	mu    sync.Mutex
	slots map[string]*slot
}

// A slot holds one user's worker. Its lock is held while that starts, so a
// slow start delays nobody else.
type slot struct {
	mu      sync.Mutex
	process atomic.Pointer[process]     // changed only under mu
	outage  atomic.Pointer[Unreachable] // why the last start on another host failed, if it did
}

var errClosed = errors.New("the server is shutting down")

// NewPool returns a pool that has started no worker yet.
func NewPool(opts Options) *Pool {
	opts.Tick, opts.Link = cmp.Or(opts.Tick, time.Second), opts.Link.withDefaults()
	if opts.Limits == nil {
		opts.Limits = func(string) Limits { return Limits{} }
	}
	p := &Pool{opts: opts, slots: map[string]*slot{}}
	p.life, p.endLife = context.WithCancelCause(context.Background())
	p.stopGuard = p.guardReserve()
	return p
}

// Confined reports whether a user's worker runs in a sandbox.
func (p *Pool) Confined(user string) bool { return p.Host(user).Sandbox != nil }

// Workspace returns a handle on one of a user's workspaces. Whether that
// exists shows when it is used.
func (p *Pool) Workspace(user, name string) Workspace {
	return Workspace{pool: p, user: user, name: name}
}

// Machine returns a handle on the folder that holds a user's workspaces, for
// the operations that concern no single one.
func (p *Pool) Machine(user string) Workspace { return p.Workspace(user, "") }

// OnPort has f called whenever one of a user's processes has begun to listen on a port.
func (p *Pool) OnPort(f func(user string, port wire.Port)) { p.onPort.Store(&f) }

func (p *Pool) folder(user string) string { return filepath.Join(p.opts.Dir, user) }

func (p *Pool) slot(user string) *slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots[user] == nil {
		p.slots[user] = &slot{}
	}
	return p.slots[user]
}

func (p *Pool) allSlots() []*slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.slots))
}

// worker returns the user's worker, starting one if none is alive. The caller releases it.
func (p *Pool) worker(ctx context.Context, user string) (*process, error) {
	s := p.slot(user)
	if w := s.process.Load(); w != nil && w.acquire() {
		return w, nil
	}
	// A host may take long to answer. One impatient caller neither waits for
	// that, nor fails a start that others are waiting for. Close ends the start.
	var w *process
	started := make(chan error)
	go func() {
		defer panics.Log()
		err := panics.Catch(func() (err error) {
			w, err = p.revive(ctx, s, user)
			return err
		})
		select {
		case started <- err:
		case <-ctx.Done():
			if err == nil {
				w.release()
			}
		}
	}()
	select {
	case err := <-started:
		return w, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// revive is worker, with the slot's lock.
func (p *Pool) revive(ctx context.Context, s *slot, user string) (*process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmp.Or(context.Cause(p.life), context.Cause(ctx)); err != nil {
		return nil, err
	}
	if w := s.process.Load(); w != nil && w.acquire() {
		return w, nil
	}
	s.stop()
	if p.opts.Admit != nil {
		if err := p.opts.Admit(user); err != nil {
			return nil, err
		}
	}
	host, last := p.Host(user), s.outage.Load()
	if last != nil && time.Now().Before(last.Retry) {
		return nil, last
	}
	w, err := p.start(user, host)
	switch {
	case err == nil:
		s.process.Store(w)
		s.outage.Store(nil)
		return w, nil
	case p.life.Err() != nil:
		return nil, errClosed
	case host.local():
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	s.outage.Store(p.outage(user, host, last, err))
	return nil, s.outage.Load()
}

// live returns the slot's worker if it is running, without waiting for one that starts.
func (s *slot) live() *process {
	if w := s.process.Load(); w != nil && !w.mux.IsClosed() {
		return w
	}
	return nil
}

func (s *slot) stop() {
	w := s.process.Swap(nil)
	if w == nil {
		return
	}
	if w.mux.IsClosed() && !w.host.local() { // a host that has gone silent is not waited for
		w.running.Kill()
	}
	w.stop()
}

// Stop ends a user's worker, and all that it started. The next operation starts another.
func (p *Pool) Stop(user string) { p.suspend(user)() }

// suspend stops a user's worker, and lets no other start until resume is called.
func (p *Pool) suspend(user string) (resume func()) {
	s := p.slot(user)
	s.mu.Lock()
	s.stop()
	return s.mu.Unlock
}

// Close stops every worker, and with them all that they started.
func (p *Pool) Close() {
	p.endLife(errClosed)
	var stopping sync.WaitGroup
	for _, s := range p.allSlots() {
		stopping.Go(func() {
			defer panics.Log()
			s.mu.Lock()
			defer s.mu.Unlock()
			s.stop()
		})
	}
	stopping.Wait()
	p.watchers.Wait()
	p.stopGuard()
}
