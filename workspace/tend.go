package workspace

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"hearth/workspace/panics"
	"hearth/workspace/sandbox"
	"hearth/workspace/wire"
)

const (
	// maxPorts bounds how many of a user's ports are followed.
	maxPorts = 64
	// maxStreams bounds a user's open operations and connections. A stream holds
	// memory until the worker too has closed it.
	maxStreams = 2048
	// spareStreams is more than a sound worker opens by itself, on top of those.
	spareStreams = 1024
)

// activity says whether a worker is needed. The daemon's own looks at it do not count.
type activity struct {
	mu       sync.Mutex
	calls    int
	lastBusy time.Time // when a call last began or ended, or a process was last seen
	retired  bool
}

// acquire keeps the worker from being retired until release, unless it has gone already.
func (w *process) acquire() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.retired || w.mux.IsClosed() {
		return false
	}
	w.calls, w.lastBusy = w.calls+1, time.Now()
	return true
}

func (a *activity) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls, a.lastBusy = a.calls-1, time.Now()
}

func (a *activity) touch() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastBusy = time.Now()
}

func (a *activity) busySince(t time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.calls > 0 || !a.lastBusy.Before(t)
}

// retire reports whether the worker has had nothing to do since t. If so, it takes no more calls.
func (a *activity) retire(t time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.retired = a.calls == 0 && a.lastBusy.Before(t)
	return a.retired
}

// tend starts what the daemon does for a worker while its link is open.
func (w *process) tend() {
	ctx, cancel := context.WithCancel(context.Background())
	w.tenders.Go(func() {
		defer panics.Log()
		<-w.mux.CloseChan()
		cancel()
	})
	w.tenders.Go(panics.Restarting(ctx, func() { w.serveProxy(ctx) }))
	w.tenders.Go(panics.Restarting(ctx, func() { w.meter(ctx) }))
	w.pool.watchers.Go(panics.Restarting(ctx, func() { w.watch(ctx) }))
}

// serveProxy serves the streams that the worker opens. One that opens any
// without a proxy, or too many, is not to be trusted, and loses its link.
func (w *process) serveProxy(ctx context.Context) {
	if box := w.host.Sandbox; box != nil && box.Network == sandbox.Proxied {
		box.Proxy.Serve(ctx, outbound{w.mux, w.log})
	} else if _, err := w.mux.Accept(); err == nil {
		w.log.Warn("the worker opened a stream, though it has no proxy")
	}
	_ = w.mux.Close()
}

type outbound struct {
	*wire.Mux
	log *slog.Logger
}

func (o outbound) Accept() (net.Conn, error) {
	stream, err := o.Mux.Accept()
	if err != nil {
		return nil, err
	}
	if limit := maxStreams + spareStreams; o.NumStreams() > limit {
		o.log.Warn("the worker keeps too many streams open", "limit", limit)
		return nil, net.ErrClosed
	}
	return wire.NewConn(stream), nil
}

// watch reports new ports, and ends the worker once it has been idle for long
// enough. It asks nothing of a worker that has no processes and gets no calls.
func (w *process) watch(ctx context.Context) {
	var (
		looked time.Time
		known  []wire.Port
	)
	for opts := w.pool.opts; pause(ctx, opts.Tick); {
		if !w.busySince(looked) {
			if cutoff := time.Now().Add(-opts.Idle); opts.Idle > 0 && w.retire(earlier(cutoff, looked)) {
				w.log.Info("worker idle")
				w.end()
				return
			}
			continue
		}
		looked = time.Now()
		status, err := w.inspect(ctx)
		if err != nil || status.Processes > 0 {
			w.touch()
		}
		if err == nil {
			known = w.announce(known, status.Ports)
		}
	}
}

func (w *process) inspect(ctx context.Context) (wire.Status, error) {
	status, err := ask(ctx, w, wire.Inspect, wire.None{})
	status.Ports = slices.Clone(status.Ports[:min(len(status.Ports), maxPorts)])
	return status, err
}

func (w *process) announce(before, now []wire.Port) []wire.Port {
	for _, port := range now {
		// A server may rename itself, or pass its socket to a child.
		same := func(p wire.Port) bool { return p.Port == port.Port && p.Host == port.Host }
		if tell := w.pool.onPort.Load(); tell != nil && !slices.ContainsFunc(before, same) {
			(*tell)(w.user, port)
		}
	}
	return now
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// pause waits for d, and reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
