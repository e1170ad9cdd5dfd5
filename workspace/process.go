package workspace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"hearth/workspace/proc"
	"hearth/workspace/sandbox"
	"hearth/workspace/wire"
)

const (
	startTimeout = 30 * time.Second
	// stopTimeout is how long a worker may take to clean up before it is killed.
	stopTimeout = 10 * time.Second
	// maxComplaint bounds how much of a worker's standard error is logged.
	maxComplaint = 16 << 10
	// spareTasks leaves a worker threads of its own, in a cgroup that commands have filled.
	spareTasks = 128
)

// inherited is all of the daemon's environment that a worker gets unasked. The
// rest may hold API keys.
var inherited = []string{"PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"}

// A process is a running worker.
type process struct {
	pool     *Pool
	user     string
	log      *slog.Logger
	cmd      *exec.Cmd
	mux      *yamux.Session
	greeting wire.Greeting
	exited   chan struct{} // closed once it and its descendants are gone
	tenders  sync.WaitGroup

	activity
	// These keep scans, and rations, in the order of the facts that they rest on.
	measuring, rationing sync.Mutex
	disk                 atomic.Int64
	frozen               atomic.Bool // the worker may be letting no file grow
}

// start returns a worker that the caller has acquired.
func (p *Pool) start(ctx context.Context, user string) (*process, error) {
	// One impatient caller must not fail a start that others are waiting for.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	w := &process{pool: p, user: user, log: p.opts.Log.With("user", user), exited: make(chan struct{})}
	w.disk.Store(p.recordedDisk(user))
	complaint := &complaint{}
	if err := w.launch(complaint); err != nil {
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	if err := w.brief(ctx); err != nil {
		w.stop()
		if first, _, _ := strings.Cut(strings.TrimSpace(complaint.String()), "\n"); first != "" {
			err = fmt.Errorf("it said %q", first)
		}
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	w.acquire()
	w.tend()
	return w, nil
}

func (w *process) launch(complaint *complaint) error {
	opts, mark, dir := w.pool.opts, proc.NewMark(), w.pool.folder(w.user)
	link, theirs, err := newLink()
	if err != nil {
		return err
	}
	defer theirs.Close()
	cmd := exec.Command(opts.Command[0], opts.Command[1:]...) //nolint:noctx // it outlives any call
	cmd.Args[0] = "hearth"
	cmd.Env = slices.Concat(environment(), opts.Env, []string{"USER=" + w.user, "LOGNAME=" + w.user, proc.MarkVariable + "=" + mark})
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirs, theirs, complaint, time.Second
	if box := opts.Sandbox; box != nil {
		cmd.Args = append(cmd.Args, ".")
		err = sandbox.Start(cmd, dir, sandbox.Plan{User: w.user, Network: box.Network, Mounts: box.Mounts, Hidden: box.Hidden})
	} else {
		// In its own session, the Ctrl+C that asks the daemon to stop does not reach it.
		cmd.Args, cmd.SysProcAttr = append(cmd.Args, dir), &syscall.SysProcAttr{Setsid: true}
		if err = sandbox.Reclaim(dir); err == nil {
			err = cmd.Start()
		}
	}
	if err != nil {
		return errors.Join(err, link.Close())
	}
	if w.mux, err = yamux.Client(link, wire.Multiplexing()); err != nil {
		panic(err) // yamux refuses only invalid settings, and ours are constant
	}
	w.cmd = cmd
	w.log.Info("worker started", "pid", cmd.Process.Pid)
	go func() {
		defer close(w.exited)
		err := cmd.Wait()
		_ = w.mux.Close()
		if err != nil && opts.Sandbox == nil { // a sandbox's processes end with its first
			proc.KillMarked(mark)
		}
		if err != nil || complaint.Len() > 0 {
			w.log.Warn("worker ended", "err", err, "stderr", complaint.String())
		}
	}()
	return nil
}

// newLink returns the two ends of a socket. Unlike a pipe, that cannot be opened again through /proc.
func newLink() (ours net.Conn, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	near, far := os.NewFile(uintptr(ends[0]), "link"), os.NewFile(uintptr(ends[1]), "link")
	defer near.Close()
	if ours, err = net.FileConn(near); err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return ours, far, nil
}

// brief checks a new worker, and limits it before it runs anything.
func (w *process) brief(ctx context.Context) (err error) {
	if w.greeting, err = ask(ctx, w, wire.Hello, wire.None{}); err != nil {
		return err
	}
	if w.greeting.Version != wire.Version {
		return fmt.Errorf("it speaks protocol %d, not %d; restart the server to finish the upgrade", w.greeting.Version, wire.Version)
	}
	if group := w.pool.cgroup(); group != nil {
		limits := w.limits()
		if limits.Processes > 0 {
			limits.Processes += spareTasks
		}
		if err := group.Place(w.user, w.cmd.Process.Pid, limits.Memory, limits.Processes); err != nil {
			return err
		}
	}
	return w.ration(ctx)
}

func (p *Pool) cgroup() *sandbox.Cgroup {
	if !p.Confined() {
		return nil
	}
	return p.opts.Sandbox.Cgroup
}

func (w *process) limits() Limits { return w.pool.opts.Limits(w.user) }

// end closes the link, which tells the worker to clean up and exit.
func (w *process) end() {
	_ = w.mux.Close()
	select {
	case <-w.exited:
	case <-time.After(stopTimeout):
		_ = w.cmd.Process.Kill()
		<-w.exited
	}
}

// stop ends the worker, and all that the daemon does for it.
func (w *process) stop() {
	w.end()
	w.tenders.Wait()
	if group := w.pool.cgroup(); group != nil {
		group.Release(w.user)
	}
}

func environment() []string {
	env := []string{"LANG=C.UTF-8"} // a later value wins
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// A complaint keeps the start of a worker's standard error.
type complaint struct{ strings.Builder }

func (c *complaint) Write(p []byte) (int, error) {
	c.Builder.Write(p[:min(len(p), maxComplaint-c.Len())])
	return len(p), nil
}
