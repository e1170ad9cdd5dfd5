// Package workspace is the daemon's handle on its users' files and commands.
//
// The daemon opens no user's file and runs no user's command. Each user has a
// worker process that does, started on demand and reached over one byte
// stream. What a worker says is untrusted: it is bounded, and only ever data.
package workspace

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"

	"hearth/workspace/wire"
)

// Main is the workspace that every user has.
const Main = wire.MainWorkspace

// Options say how workers are started.
type Options struct {
	// Dir holds a folder for each user.
	Dir string
	// Command runs worker.Main on the folder that is appended to it.
	Command []string
	Log     *slog.Logger
}

// A Pool holds the workers of all users.
type Pool struct {
	opts Options

	mu     sync.Mutex
	slots  map[string]*slot
	closed bool
}

// A slot holds one user's worker. Its lock is held while that starts, so a
// slow start delays nobody else.
type slot struct {
	mu      sync.Mutex
	process *process
	closed  bool
}

var errClosed = errors.New("the server is shutting down")

// NewPool returns a pool that has started no worker yet.
func NewPool(opts Options) *Pool {
	return &Pool{opts: opts, slots: map[string]*slot{}}
}

// Workspace returns a handle on one of a user's workspaces. Whether that
// exists shows when it is used.
func (p *Pool) Workspace(user, name string) Workspace { return Workspace{p, user, name} }

// worker returns the user's worker, starting one if none is alive.
func (p *Pool) worker(ctx context.Context, user string) (*process, error) {
	p.mu.Lock()
	s := p.slots[user]
	if s == nil {
		s = &slot{closed: p.closed}
		p.slots[user] = s
	}
	p.mu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.process != nil && !s.process.mux.IsClosed() {
		return s.process, nil
	}
	s.stop()
	var err error
	s.process, err = start(ctx, p.opts.Command, filepath.Join(p.opts.Dir, user), user, p.opts.Log.With("user", user))
	return s.process, err
}

func (s *slot) stop() {
	if s.process != nil {
		s.process.stop()
		s.process = nil
	}
}

// Close stops every worker, and with them all that they started.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	var stopping sync.WaitGroup
	for _, s := range p.slots {
		stopping.Go(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.closed = true
			s.stop()
		})
	}
	stopping.Wait()
}
