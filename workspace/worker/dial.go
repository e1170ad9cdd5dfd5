package worker

import (
	"context"
	"io"
	"net"
	"time"

	"hearth/workspace/wire"
)

const dialTimeout = 30 * time.Second

// dial joins the stream to a TCP connection, until either side closes.
func dial(ctx context.Context, c *call, args wire.DialArgs) error {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", args.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := wire.WriteJSON(c.stream, wire.Result, wire.None{}); err != nil {
		return err
	}
	go func() { // ends when the daemon closes its side
		_, _ = io.Copy(conn, c.stream)
		_ = conn.Close()
		c.abandon(0)
	}()
	_, _ = io.Copy(c.stream, conn)
	return nil
}
