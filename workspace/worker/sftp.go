package worker

import (
	"context"

	"github.com/pkg/sftp"

	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

// serveSFTP needs no jail of its own: it can reach what the user's shell can.
func serveSFTP(ctx context.Context, c *call, _ wire.None) error {
	if _, err := c.workspace(wire.MainWorkspace); err != nil { // so that it is there to be listed
		return err
	}
	conn := wire.NewConn(c.stream)
	claims := newSFTPClaims(conn, c)
	defer claims.release()
	server, err := sftp.NewServer(claims, sftp.WithAllocator())
	if err != nil {
		return err
	}
	if err := wire.WriteJSON(c.stream, wire.Result, wire.None{}); err != nil {
		return err
	}
	defer conn.Close()
	served := make(chan struct{})
	go func() { // may be stuck on a FIFO, which must not keep the worker from exiting
		defer panics.Log()
		defer close(served)
		_ = server.Serve() // the client has been told of each failure
	}()
	select {
	case <-served:
	case <-ctx.Done():
	}
	return nil
}
