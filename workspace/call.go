package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

// ErrLost means that the worker went away during an operation, so whether the
// operation took effect is unknown. The next one starts a new worker.
var ErrLost = errors.New("the worker stopped unexpectedly")

const (
	// callTimeout bounds an operation, beyond any time limit of its own.
	callTimeout = 2 * time.Minute
	// cancelGrace is how long a cancelled operation has to report what it did. It covers the longest way to end a
	// command: 2 seconds after SIGHUP, 3 after SIGTERM, and the time that SIGKILL takes.
	cancelGrace = 8 * time.Second
	// maxFailure bounds a worker's error message.
	maxFailure = 16 << 10
	// keptStreams is how many of a worker's streams may wait for another operation.
	keptStreams = 4
)

// A Workspace is a folder of a user's, reached through their worker.
type Workspace struct {
	pool       *Pool
	user, name string
	env        []string
	watch      func(tail string)
	screen     wire.Screen
	author     func() wire.Author
}

// Name returns the workspace's, or "" if the handle is for none.
func (w Workspace) Name() string { return w.name }

// With returns a handle whose commands get these variables too, each as NAME=value.
func (w Workspace) With(env ...string) Workspace {
	w.env = slices.Concat(w.env, env)
	return w
}

// Watched returns a handle whose Run passes on the last lines of its command's output, as they come.
func (w Workspace) Watched(watch func(tail string)) Workspace {
	w.watch = watch
	return w
}

// Screened returns a handle for reading on a model's behalf. The worker masks the screen's secrets
// before it cuts any text, and results leave out the files that the screen refuses.
func (w Workspace) Screened(screen wire.Screen) Workspace {
	w.screen = screen
	return w
}

// Call performs one operation. If ctx ends first, the worker is told to stop,
// and its answer is still returned if it comes promptly.
func Call[A, R any](ctx context.Context, w Workspace, op wire.Op[A, R], args A) (R, error) {
	return call(ctx, w, op, args, callTimeout)
}

// CallRetrying is [Call] for an operation that does no harm if it is repeated. If the worker dies, the next one is asked.
func CallRetrying[A, R any](ctx context.Context, w Workspace, op wire.Op[A, R], args A) (R, error) {
	result, err := Call(ctx, w, op, args)
	if errors.Is(err, ErrLost) {
		return Call(ctx, w, op, args)
	}
	return result, err
}

// Run runs one of the agent's commands.
func (w Workspace) Run(ctx context.Context, args wire.RunArgs) (wire.Outcome, error) {
	args.Watched = w.watch != nil
	return call(ctx, w, wire.Run, args, args.Timeout+callTimeout)
}

// Create makes a workspace.
func (w Workspace) Create(ctx context.Context, args wire.CreateArgs) error {
	_, err := call(ctx, w, wire.Create, args, wire.CloneTimeout+callTimeout)
	return err
}

// Package performs one of the slow operations on a plugin package.
func Package[A, R any](ctx context.Context, w Workspace, op wire.Op[A, R], args A) (R, error) {
	return call(ctx, w, op, args, wire.PackageTimeout+callTimeout)
}

func call[A, R any](ctx context.Context, w Workspace, op wire.Op[A, R], args A, limit time.Duration) (result R, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the operation ran past its limit of %s; try a narrower one", limit))
	defer cancel()
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	p, err := w.pool.worker(ctx, w.user)
	if err != nil {
		return result, err
	}
	defer p.release()
	if result, err = perform(ctx, p, w, op, args); err != nil {
		return result, err
	}
	if sourced, ok := any(&result).(wire.Sourced); ok {
		err = sourced.Apply(w.screen)
	}
	return result, err
}

// perform runs an operation with one result. Its stream then serves the next, since
// opening and closing one takes four times as many messages as the operation does.
func perform[A, R any](ctx context.Context, p *process, w Workspace, op wire.Op[A, R], args A) (result R, err error) {
	var stream net.Conn
	select {
	case stream = <-p.spare:
		err = order(stream, w, op, args)
	default:
		stream, err = open(p, w, op, args)
	}
	if err != nil {
		return result, err
	}
	if result, err = awaitWatching[R](ctx, stream, w.watch); err == nil && ctx.Err() == nil { // or it may have been closed
		select {
		case p.spare <- stream:
			return result, nil
		default:
		}
	}
	_ = stream.Close()
	return result, err
}

// ask performs an operation of the daemon's own, which does not keep the worker from being idle.
func ask[A, R any](ctx context.Context, p *process, op wire.Op[A, R], args A) (result R, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return perform(ctx, p, Workspace{}, op, args)
}

// begin starts an operation, which holds the worker until its stream is closed.
func begin[A, R any](ctx context.Context, w Workspace, op wire.Op[A, R], args A) (net.Conn, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	p, err := w.pool.worker(ctx, w.user)
	if err != nil {
		return nil, err
	}
	stream, err := open(p, w, op, args)
	if err != nil {
		p.release()
		return nil, err
	}
	return held{stream, sync.OnceFunc(p.release)}, nil
}

type held struct {
	net.Conn
	release func()
}

func (h held) Close() error {
	h.release()
	return h.Conn.Close()
}

// open starts an operation on a stream of its own.
func open[A, R any](p *process, w Workspace, op wire.Op[A, R], args A) (net.Conn, error) {
	if p.mux.NumStreams()-len(p.spare) >= maxStreams {
		return nil, fmt.Errorf("you have %d commands and connections open, which is the limit; end some", maxStreams)
	}
	stream, err := p.mux.Open()
	if err != nil {
		_ = p.mux.Close() // or the next operation may try the same dead link
		return nil, ErrLost
	}
	return stream, order(stream, w, op, args)
}

// order sends an operation's call. If it cannot, it closes the stream.
func order[A, R any](stream net.Conn, w Workspace, op wire.Op[A, R], args A) error {
	raw, err := json.Marshal(args)
	if err == nil {
		_ = stream.SetWriteDeadline(time.Now().Add(callTimeout))
		envelope := wire.Envelope{Op: string(op), Workspace: w.name, Env: w.env, Secrets: w.screen.Secrets.Values(), Args: raw}
		if w.author != nil {
			envelope.Author = w.author()
		}
		if err = wire.WriteJSON(stream, wire.Call, envelope); err == nil {
			return stream.SetWriteDeadline(time.Time{})
		}
		err = broken(context.Background(), err)
	}
	_ = stream.Close()
	return err
}

func await[R any](ctx context.Context, stream net.Conn) (R, error) {
	return awaitWatching[R](ctx, stream, nil)
}

func awaitWatching[R any](ctx context.Context, stream net.Conn, watch func(tail string)) (result R, _ error) {
	defer cancelWith(ctx, stream)()
	for {
		switch kind, payload, err := wire.ReadFrame(stream); {
		case err != nil:
			return result, broken(ctx, err)
		case kind == wire.Stdout && watch != nil:
			watch(string(payload[:min(len(payload), wire.MaxTailBytes)]))
		default:
			return decode[R](ctx, kind, payload)
		}
	}
}

// cancelWith cancels the operation on stream when ctx ends.
func cancelWith(ctx context.Context, stream net.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		defer panics.Log()
		_ = stream.SetReadDeadline(time.Now().Add(cancelGrace))
		_ = stream.Close() // for writing only
	})
}

// decode reads the frame that ends an operation.
func decode[R any](ctx context.Context, kind wire.Kind, payload []byte) (result R, err error) {
	switch {
	case kind == wire.Failure && ctx.Err() != nil:
		return result, context.Cause(ctx)
	case kind == wire.Failure:
		return result, errors.New(string(payload[:min(len(payload), maxFailure)]))
	case kind != wire.Result || json.Unmarshal(payload, &result) != nil:
		return result, errors.New("the worker sent a malformed answer")
	}
	return result, nil
}

// broken explains a stream that could not be read or written.
func broken(ctx context.Context, err error) error {
	switch {
	case errors.As(err, new(wire.SizeError)):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return ErrLost
}
