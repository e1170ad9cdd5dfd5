package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"

	"hearth/workspace/sandbox"
	"hearth/workspace/wire"
)

// A Conn is a connection that can be closed for writing alone.
type Conn interface {
	net.Conn
	CloseWrite() error
}

// Dial opens a TCP connection as the user's commands would: their loopback is
// their own, and the rest is subject to the same rules.
func (w Workspace) Dial(ctx context.Context, address string) (Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(strings.ToLower(host), ".localhost") {
		host = "localhost" // RFC 6761
	}
	switch box := w.pool.Host(w.user).Sandbox; {
	case box == nil || box.Network == sandbox.HostNetwork || isLoopback(host):
		return connect(ctx, w, wire.Dial, wire.DialArgs{Address: net.JoinHostPort(host, port)})
	case box.Network == sandbox.NoNetwork:
		return nil, errors.New(`only your sandbox's own localhost can be reached, because the server has sandbox.network = "none"`)
	default:
		conn, err := box.Proxy.Dial(ctx, address)
		if err != nil {
			return nil, err
		}
		return conn.(Conn), nil
	}
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && (address.IsLoopback() || address.IsUnspecified())
}

// SFTP returns a connection to an SFTP server that starts in the folder of the workspaces.
func (w Workspace) SFTP(ctx context.Context) (Conn, error) {
	return connect(ctx, w, wire.SFTP, wire.None{})
}

// connect performs an operation whose stream is a connection once it has succeeded.
func connect[A any](ctx context.Context, w Workspace, op wire.Op[A, wire.None], args A) (Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	stream, err := begin(ctx, w, op, args)
	if err != nil {
		return nil, err
	}
	// An answer can come after the cancellation, which has closed the stream.
	if _, err := await[wire.None](ctx, stream); err != nil || ctx.Err() != nil {
		_ = stream.Close()
		return nil, cmp.Or(err, context.Cause(ctx))
	}
	return wire.NewConn(stream), nil
}

// A Listener is a port or a socket where the user's commands run. It ends with the worker.
type Listener struct {
	wire.Bound
	workspace Workspace
	stream    net.Conn
}

// Listen returns a listener, which the caller closes.
func (w Workspace) Listen(ctx context.Context, args wire.ListenArgs) (*Listener, error) {
	stream, err := begin(ctx, w, wire.Listen, args)
	if err != nil {
		return nil, err
	}
	bound, err := await[wire.Bound](ctx, stream)
	if err != nil {
		_ = stream.Close()
		return nil, err
	}
	return &Listener{bound, w, stream}, nil
}

// Accept returns the next connection, and the port that it comes from. If ctx
// ends, so does the listener.
func (l *Listener) Accept(ctx context.Context) (Conn, int, error) {
	for {
		arrival, err := await[wire.Arrival](ctx, l.stream)
		if err != nil {
			return nil, 0, err
		}
		if conn, err := connect(ctx, l.workspace, wire.Accept, arrival); err == nil {
			return conn, arrival.Port, nil
		}
	}
}

// Close stops listening, and returns once the port is free. Open connections
// stay. It must not be called while Accept waits.
func (l *Listener) Close() {
	_ = l.stream.SetReadDeadline(time.Now().Add(cancelGrace))
	_ = l.stream.Close()
	_, _ = io.Copy(io.Discard, l.stream)
}
