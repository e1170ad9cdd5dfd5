package worker

import (
	"context"
	"errors"
	"io"
	"iter"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

// listen tells the daemon of each connection to a new listener, until it is cancelled.
func listen(ctx context.Context, c *call, args wire.ListenArgs) error {
	ctx, cancel := c.untilClosed(ctx)
	defer cancel()
	bind := bindPort
	if args.Agent {
		bind = bindAgent
	}
	listeners, bound, err := bind(ctx, args)
	if err != nil {
		return err
	}
	frames := wire.Shared(c.stream)
	if err := wire.WriteJSON(frames, wire.Result, bound); err != nil {
		return err
	}
	var loops sync.WaitGroup
	for _, l := range listeners {
		loops.Go(panics.Logged(func() { c.announce(l, frames) }))
	}
	loops.Wait()
	return nil
}

func (c *call) announce(l net.Listener, frames io.Writer) {
	for conn := range accepted(l) {
		arrival := wire.Arrival{ID: c.arrivals.add(conn)}
		if from, ok := conn.RemoteAddr().(*net.TCPAddr); ok {
			arrival.Port = from.Port
		}
		_ = wire.WriteJSON(frames, wire.Result, arrival) // if the daemon has gone, the arrival expires
	}
}

// bindPort listens on the loopback only, whatever is asked for: without a
// network of its own, any other address would open the port to the world.
func bindPort(ctx context.Context, args wire.ListenArgs) (listeners []net.Listener, bound wire.Bound, err error) {
	hosts := []string{"127.0.0.1", "::1"}
	if address, err := netip.ParseAddr(args.Host); err == nil && address.IsLoopback() {
		hosts = []string{args.Host}
	}
	bound.Port = args.Port
	for i, host := range hosts {
		l, err := listenOn(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(bound.Port)))
		switch {
		case err == nil:
			listeners, bound.Port = append(listeners, l), l.Addr().(*net.TCPAddr).Port
		case i == 0 || errors.Is(err, syscall.EADDRINUSE): // otherwise the host has no IPv6
			return nil, bound, err
		}
	}
	return listeners, bound, nil
}

func bindAgent(ctx context.Context, _ wire.ListenArgs) ([]net.Listener, wire.Bound, error) {
	dir, err := os.MkdirTemp("", "ssh-")
	if err != nil {
		return nil, wire.Bound{}, err
	}
	context.AfterFunc(ctx, panics.Logged(func() { _ = os.RemoveAll(dir) }))
	bound := wire.Bound{Socket: filepath.Join(dir, "agent")}
	l, err := listenOn(ctx, "unix", bound.Socket)
	return []net.Listener{l}, bound, err
}

// listenOn returns a listener that is closed when ctx ends.
func listenOn(ctx context.Context, network, address string) (net.Listener, error) {
	l, err := new(net.ListenConfig).Listen(ctx, network, address)
	if err == nil {
		context.AfterFunc(ctx, panics.Logged(func() { _ = l.Close() }))
	}
	return l, err
}

// accepted yields the connections of l until it is closed.
func accepted(l net.Listener) iter.Seq[net.Conn] {
	return func(yield func(net.Conn) bool) {
		for {
			conn, err := l.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(100 * time.Millisecond) // out of descriptors, until some connection ends
			case !yield(conn):
				return
			}
		}
	}
}

// accept joins the stream to a connection that has been announced.
func accept(ctx context.Context, c *call, arrival wire.Arrival) error {
	conn := c.arrivals.take(arrival.ID)
	if conn == nil {
		return errors.New("the connection has waited too long")
	}
	return c.join(ctx, conn.(wire.Duplex))
}

// arrivals are the connections that the daemon has been told of, and has yet to take up.
type arrivals struct {
	mu      sync.Mutex
	waiting map[int64]net.Conn
}

func (a *arrivals) add(conn net.Conn) int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiting == nil {
		a.waiting = map[int64]net.Conn{}
	}
	id := rand.Int64() // so that one which an earlier worker announced is not taken for it
	a.waiting[id] = conn
	time.AfterFunc(dialTimeout, func() {
		defer panics.Log()
		if conn := a.take(id); conn != nil {
			_ = conn.Close()
		}
	})
	return id
}

func (a *arrivals) take(id int64) net.Conn {
	a.mu.Lock()
	defer a.mu.Unlock()
	conn := a.waiting[id]
	delete(a.waiting, id)
	return conn
}
