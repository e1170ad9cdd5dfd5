package egress

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"hearth/workspace/panics"
)

const (
	maxConnections = 256 // of one user
	maxTurnedAway  = 16  // connections being told so at one time
	turnAwayTime   = 2 * time.Second
)

// A gate is a listener that admits maxConnections at a time, each as a *client.
type gate struct {
	net.Listener
	ctx                  context.Context // ends every connection
	running              *sync.WaitGroup
	admitted, turnedAway chan struct{} // semaphores
}

func newGate(ctx context.Context, l net.Listener, running *sync.WaitGroup) *gate {
	return &gate{l, ctx, running, make(chan struct{}, maxConnections), make(chan struct{}, maxTurnedAway)}
}

func (g *gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil {
			return nil, net.ErrClosed // net/http would retry an error that calls itself temporary
		}
		select {
		case g.admitted <- struct{}{}:
			return g.own(conn, g.admitted), nil
		default:
			g.turnedAway <- struct{}{} // free within turnAwayTime
			c := g.own(conn, g.turnedAway)
			g.running.Go(panics.Logged(func() { turnAway(c) }))
		}
	}
}

// Close leaves the listener to Serve, which closes it once.
func (g *gate) Close() error { return nil }

// own returns conn as a client, which holds a place in semaphore until it is closed.
func (g *gate) own(conn net.Conn, semaphore chan struct{}) *client {
	c := newClient(g.ctx, conn, func() { <-semaphore })
	g.running.Go(panics.Logged(c.watch))
	return c
}

// turnAway answers a request with 503. It reads before and after, since clients
// drop an answer that comes unasked, and closing on unread bytes resets TCP.
func turnAway(c *client) {
	defer c.Close()
	if c.SetDeadline(time.Now().Add(turnAwayTime)) != nil {
		return
	}
	if _, err := http.ReadRequest(bufio.NewReader(io.LimitReader(c, maxHeaderBytes))); err != nil {
		return
	}
	reason := fmt.Sprintf("this sandbox is at the limit of %d connections through the proxy; close some, and try again\n", maxConnections)
	fmt.Fprintf(c, "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\n\r\n%s",
		len(reason), reason)
	if c.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, c)
	}
}
