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
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hearth/workspace/disk"
	"hearth/workspace/egress"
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

	// Sandbox, unless it is nil, confines each worker.
	Sandbox *Sandbox
	// Env holds variables, as NAME=value, that every worker gets.
	Env []string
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
	scarce    atomic.Bool // the disk is down to its reserve
	stopGuard func()
	// watchers call onPort, which may use the pool, so they are not waited for under a slot's lock.
	watchers sync.WaitGroup

	mu     sync.Mutex
	slots  map[string]*slot
	closed bool
}

// A slot holds one user's worker. Its lock is held while that starts, so a
// slow start delays nobody else.
type slot struct {
	mu      sync.Mutex
	process atomic.Pointer[process] // changed only under mu
	closed  bool
}

var errClosed = errors.New("the server is shutting down")

// NewPool returns a pool that has started no worker yet.
func NewPool(opts Options) *Pool {
	opts.Tick = cmp.Or(opts.Tick, time.Second)
	if opts.Limits == nil {
		opts.Limits = func(string) Limits { return Limits{} }
	}
	p := &Pool{opts: opts, slots: map[string]*slot{}}
	p.stopGuard = p.guardReserve()
	return p
}

// Confined reports whether workers run in sandboxes.
func (p *Pool) Confined() bool { return p.opts.Sandbox != nil }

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
		p.slots[user] = &slot{closed: p.closed}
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
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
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
	w, err := p.start(ctx, user)
	s.process.Store(w)
	return w, err
}

// live returns the slot's worker if it is running, without waiting for one that starts.
func (s *slot) live() *process {
	if w := s.process.Load(); w != nil && !w.mux.IsClosed() {
		return w
	}
	return nil
}

func (s *slot) stop() {
	if w := s.process.Swap(nil); w != nil {
		w.stop()
	}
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
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	var stopping sync.WaitGroup
	for _, s := range p.allSlots() {
		stopping.Go(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.closed = true
			s.stop()
		})
	}
	stopping.Wait()
	p.watchers.Wait()
	p.stopGuard()
}
