package workspace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"hearth/workspace/launch"
	"hearth/workspace/panics"
	"hearth/workspace/remote"
	"hearth/workspace/sandbox"
	"hearth/workspace/wire"
)

const (
	startTimeout = 30 * time.Second
	// spareTasks leaves a worker threads of its own, in a cgroup that commands have filled.
	spareTasks = 128
)

// A process is a running worker.
type process struct {
	pool     *Pool
	user     string
	host     Host
	log      *slog.Logger
	running  *launch.Process
	mux      *wire.Mux
	spare    chan net.Conn // streams whose operations are over
	greeting wire.Greeting
	tenders  sync.WaitGroup

	activity
	// These keep scans, and rations, in the order of the facts that they rest on.
	measuring, rationing sync.Mutex
	disk                 atomic.Int64
	told                 atomic.Int32 // the restriction that the worker applies
	growingScans         int          // since it was frozen; guarded by measuring
	surveying            atomic.Bool  // the disk's guard has a scan under way

	recording sync.Mutex
	recorded  diskUsage
}

// start returns a worker that the caller has acquired.
func (p *Pool) start(user string, host Host) (*process, error) {
	w := &process{pool: p, user: user, host: host, spare: make(chan net.Conn, keptStreams), log: p.opts.Log.With("user", user)}
	if !host.local() {
		w.log = w.log.With("host", host.Name)
	}
	w.loadRecord()
	if err := w.launch(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(p.life, startTimeout)
	defer cancel()
	if err := w.brief(ctx); err != nil {
		w.stop()
		if first, _, _ := strings.Cut(w.running.Complaint.String(), "\n"); first != "" {
			err = fmt.Errorf("it said %q", first)
		}
		return nil, err
	}
	w.acquire()
	w.tend()
	return w, nil
}

func (w *process) launch() (err error) {
	opts, multiplexing := w.pool.opts, wire.Multiplexing()
	var plan *sandbox.Plan
	if box := w.host.Sandbox; box != nil {
		plan = &sandbox.Plan{User: w.user, Network: box.Network, Mounts: box.Mounts, Hidden: box.Hidden}
	}
	if w.host.local() {
		w.running, err = launch.Start(launch.Spec{Command: opts.Command, Dir: opts.Dir, User: w.user, Env: w.host.Env, Plan: plan})
	} else {
		multiplexing.KeepAliveInterval, multiplexing.ConnectionWriteTimeout = opts.Link.Ping, opts.Link.Silence
		w.running, err = remote.Start(w.pool.life, w.host.Way, remote.Order{User: w.user, Env: w.host.Env, Plan: plan})
	}
	if err != nil {
		return err
	}
	if w.mux, err = wire.NewMux(yamux.Client, w.running.Link, multiplexing); err != nil {
		panic(err) // yamux refuses only invalid settings
	}
	w.log.Info("worker started", "pid", w.running.PID)
	w.tenders.Go(func() {
		defer panics.Log()
		err := w.running.Wait()
		_ = w.mux.Close()
		if said := w.running.Complaint.String(); err != nil || said != "" {
			w.log.Warn("worker ended", "err", err, "stderr", said)
		}
	})
	return nil
}

// brief checks a new worker, and limits it before it runs anything.
func (w *process) brief(ctx context.Context) (err error) {
	if w.greeting, err = ask(ctx, w, wire.Hello, wire.None{}); err != nil {
		return err
	}
	if w.greeting.Version != wire.Version {
		return fmt.Errorf("it speaks protocol %d, not %d; restart the server to finish the upgrade", w.greeting.Version, wire.Version)
	}
	return w.restrain(ctx)
}

// restrain applies the user's limits as they are now.
func (w *process) restrain(ctx context.Context) (err error) {
	if group := w.cgroup(); group != nil {
		limits := w.limits()
		if limits.Processes > 0 {
			limits.Processes += spareTasks
		}
		err = group.Place(w.user, w.running.PID, limits.Memory, limits.Processes)
	}
	return errors.Join(err, w.ration(ctx))
}

func (w *process) cgroup() *sandbox.Cgroup {
	if w.host.Sandbox == nil || !w.host.local() {
		return nil
	}
	return w.host.Sandbox.Cgroup
}

func (w *process) limits() Limits { return w.pool.opts.Limits(w.user) }

// end closes the link, which tells the worker to clean up and exit.
func (w *process) end() {
	_ = w.mux.Close()
	w.running.End()
}

// stop ends the worker, and all that the daemon does for it.
func (w *process) stop() {
	w.end()
	w.tenders.Wait()
	if group := w.cgroup(); group != nil {
		group.Release(w.user)
	}
}
