// Package worker is the process that touches a user's files and runs their
// commands, so that the daemon never does. It serves package wire's protocol
// on its standard input and output, and when that link closes it ends all
// that it started and exits.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"hearth/workspace/checkpoint"
	"hearth/workspace/instruct"
	"hearth/workspace/library"
	"hearth/workspace/mask"
	"hearth/workspace/panics"
	"hearth/workspace/proc"
	"hearth/workspace/sandbox"
	"hearth/workspace/wire"
)

type worker struct {
	*machine
	family   *proc.Family
	arrivals arrivals
	tasks    sync.WaitGroup // that Main waits for

	jobs        jobTable
	outlines    outlines
	checkpoints *checkpoint.Store
	library     library.Library
	finder      instruct.Finder
	listing     listing
	// changing makes each change to a file whole: sessions share the worker.
	changing sync.Mutex
	// packing counts the backups that are reading the user's files.
	packing atomic.Int32
	// lastSecrets spares most calls the making of their set.
	lastSecrets atomic.Pointer[mask.Set]
}

// A call is one operation in progress.
type call struct {
	*worker
	name    string // of the workspace, if the call names one
	author  wire.Author
	dir     string // the workspace's real path, or that of their folder if the call names none
	env     []string
	secrets *mask.Set
	stream  net.Conn
	args    json.RawMessage
	// next, once the stream is being watched, gives the call that follows on it, or nil at its end.
	next chan []byte
}

// answerGrace is longer than the daemon waits for a cancelled operation's answer.
const answerGrace = 30 * time.Second

// abandon is for when the daemon has closed its side. It will stop reading, and
// a write that then waits for room in the stream would wait for ever.
func (c *call) abandon(grace time.Duration) { _ = c.stream.SetWriteDeadline(time.Now().Add(grace)) }

// Main serves the user whose folder is dir until the daemon goes away. If the
// daemon started it in a sandbox, it enters that first.
func Main(dir string) error {
	plan, err := sandbox.Enter()
	if err != nil {
		return err
	}
	// Asking for SIGPIPE keeps a write to a dead daemon from ending this
	// process before it has cleaned up. Ignoring it would pass to commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signalled, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()

	withholdDescriptors()
	w := &worker{}
	if w.machine, err = settle(dir, plan); err != nil {
		return err
	}
	w.checkpoints = checkpoint.New(filepath.Join(w.state, "checkpoints"), w.work)
	if w.family, err = proc.NewFamily(); err != nil {
		return err
	}
	defer w.family.Close()
	link, err := stdio()
	if err != nil {
		return err
	}
	mux, err := wire.NewMux(yamux.Server, link, wire.Multiplexing())
	if err != nil {
		return err
	}
	context.AfterFunc(signalled, panics.Logged(func() { _ = mux.Close() }))

	// Calls end only after the link, so that none reports a signal as its caller's cancellation.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if w.network == sandbox.Proxied {
		l, err := listenOn(ctx, "tcp", "127.0.0.1:"+sandbox.ProxyPort)
		if err != nil {
			return fmt.Errorf("offer the proxy: %w", err)
		}
		w.tasks.Go(panics.Restarting(ctx, func() { offerProxy(ctx, l, mux) }))
	}
	for {
		stream, err := mux.Accept()
		if err != nil {
			break
		}
		w.tasks.Go(panics.Logged(func() { w.serve(ctx, stream) }))
	}
	cancel()
	w.family.TerminateAll()
	w.tasks.Wait()
	w.checkpoints.Close()
	return nil
}

// withholdDescriptors keeps from commands whatever the daemon was started with.
// Go closes on exec only the descriptors that it opened itself.
func withholdDescriptors() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, e := range entries {
		if fd, err := strconv.Atoi(e.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

// stdio returns the standard streams in a form whose reads Close can interrupt.
func stdio() (wire.Link, error) {
	if err := errors.Join(syscall.SetNonblock(0, true), syscall.SetNonblock(1, true)); err != nil {
		return wire.Link{}, fmt.Errorf("prepare the link: %w", err)
	}
	return wire.Link{ReadCloser: os.NewFile(0, "link"), WriteCloser: os.NewFile(1, "link")}, nil
}

func (w *worker) serve(ctx context.Context, stream net.Conn) {
	defer stream.Close()
	defer panics.Handle(func(err error) { _ = wire.WriteFrame(stream, wire.Failure, []byte(err.Error())) })
	for payload := nextCall(stream); payload != nil; {
		c := &call{worker: w, stream: stream}
		if err := c.dispatch(ctx, payload); err != nil {
			_ = wire.WriteFrame(stream, wire.Failure, []byte(c.secrets.Hide(err.Error())))
			return
		}
		if c.next == nil {
			return
		}
		payload = <-c.next
	}
}

// nextCall returns nil at the end of the stream.
func nextCall(stream net.Conn) []byte {
	_, payload, _ := wire.ReadFrame(stream)
	return payload
}

func (c *call) dispatch(ctx context.Context, payload []byte) error {
	var e wire.Envelope
	err := json.Unmarshal(payload, &e)
	if err != nil {
		return err
	}
	c.name, c.author = e.Workspace, e.Author
	c.env, c.args, c.secrets = e.Env, e.Args, c.secretSet(e.Secrets)
	if c.dir = c.work; e.Workspace != "" {
		if c.dir, err = c.workspace(e.Workspace); err != nil {
			return err
		}
	}
	for _, h := range handlers {
		if h.op == e.Op {
			return h.serve(ctx, c)
		}
	}
	return fmt.Errorf("the worker has no operation %q", e.Op)
}

type handler struct {
	op    string
	serve func(context.Context, *call) error
}

var handlers = slices.Concat(fileHandlers, searchHandlers, outlineHandlers, jobHandlers, checkpointHandlers, fetchHandlers, libraryHandlers, packageHandlers, parcelHandlers, []handler{
	simple(wire.Hello, hello),
	simple(wire.Survey, survey),
	simple(wire.Instructions, instructions),
	simple(wire.Orient, orient),
	simple(wire.Resolve, locate),
	simple(wire.Run, run),
	streaming(wire.Shell, shell),
	streaming(wire.Spawn, spawn),

	simple(wire.Workspaces, listWorkspaces),
	simple(wire.Create, create),
	simple(wire.Appraise, appraise),
	simple(wire.Remove, remove),
	simple(wire.AddWorktree, addWorktree),
	simple(wire.Stand, stand),
	streaming(wire.Git, serveGit),
	streaming(wire.SFTP, serveSFTP),

	streaming(wire.Dial, dial),
	streaming(wire.Listen, listen),
	streaming(wire.Accept, accept),
	simple(wire.Inspect, inspect),
	simple(wire.Measure, measure),
	simple(wire.Limit, limit),
})

// streaming adapts an operation that reads the stream and sends its result itself.
func streaming[A, R any](op wire.Op[A, R], serve func(context.Context, *call, A) error) handler {
	return handler{string(op), func(ctx context.Context, c *call) error {
		var args A
		if err := json.Unmarshal(c.args, &args); err != nil {
			return err
		}
		if masking, ok := any(&args).(interface{ SetSecrets(*mask.Set) }); ok {
			masking.SetSecrets(c.secrets)
		}
		return serve(ctx, c, args)
	}}
}

// simple adapts an operation with one result, cancelled when the daemon closes the stream.
func simple[A, R any](op wire.Op[A, R], serve func(context.Context, *call, A) (R, error)) handler {
	return streaming(op, func(ctx context.Context, c *call, args A) error {
		ctx, cancel := c.untilClosed(ctx)
		defer cancel()
		result, err := serve(ctx, c, args)
		if err != nil {
			return err
		}
		return wire.WriteJSON(c.stream, wire.Result, result)
	})
}

// untilClosed returns a context that ends when the daemon closes its side of the stream.
func (c *call) untilClosed(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	c.next = make(chan []byte, 1)
	go func() { // after the result, the daemon does so or sends another call
		defer panics.Handle(func(error) {
			cancel()
			close(c.next)
		})
		payload := nextCall(c.stream)
		if payload == nil {
			c.abandon(answerGrace)
		}
		cancel()
		c.next <- payload
	}()
	return ctx, cancel
}

func hello(_ context.Context, c *call, _ wire.None) (wire.Greeting, error) {
	return wire.Greeting{Version: wire.Version, Guarded: c.confined() && sandbox.CanGuard(), Path: os.Getenv("PATH")}, nil
}
