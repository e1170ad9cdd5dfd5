package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"syscall"
	"time"

	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

const (
	dialTimeout = 30 * time.Second
	// maxOffered bounds the streams that commands can make the daemon keep. It is
	// above the proxy's own limit, which is the one that explains itself.
	maxOffered = 512
)

// dial joins the stream to a new TCP connection.
func dial(ctx context.Context, c *call, args wire.DialArgs) error {
	conn, err := dialTCP(ctx, args.Address)
	if errors.Is(err, syscall.ECONNREFUSED) && c.confined() {
		return fmt.Errorf("nothing listens on %s in your sandbox", args.Address)
	}
	if err != nil {
		return err
	}
	return c.join(ctx, conn.(wire.Duplex))
}

// dialTCP takes localhost for both loopbacks, which the host's /etc/hosts may not.
func dialTCP(ctx context.Context, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	host, port, _ := net.SplitHostPort(address)
	if !strings.EqualFold(host, "localhost") {
		return dialer.DialContext(ctx, "tcp", address)
	}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		if conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort("::1", port)); err == nil {
			return conn, nil
		}
	}
	return conn, err
}

// join answers the call, and then carries a connection on its stream.
func (c *call) join(ctx context.Context, conn wire.Duplex) error {
	if err := wire.WriteJSON(c.stream, wire.Result, wire.None{}); err != nil {
		return errors.Join(err, conn.Close())
	}
	wire.Splice(ctx, conn, wire.NewConn(c.stream))
	return nil
}

// offerProxy hands each connection of l to the daemon, whose proxy is the sandbox's only way out.
func offerProxy(ctx context.Context, l net.Listener, mux *wire.Mux) {
	var conns sync.WaitGroup
	defer conns.Wait()
	offered := make(chan struct{}, maxOffered)
	for conn := range accepted(l) {
		offered <- struct{}{} // each ends with ctx
		conns.Go(func() {
			defer panics.Log()
			defer func() { <-offered }()
			stream, err := mux.Open()
			if err != nil {
				_ = conn.Close()
				return
			}
			wire.Splice(ctx, conn.(wire.Duplex), wire.NewConn(stream))
		})
	}
}
