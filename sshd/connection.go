package sshd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"charm.land/ssh"
	gossh "golang.org/x/crypto/ssh"

	"hearth/keys"
	"hearth/workspace/panics"
)

const (
	// maxChannels bounds the sessions and forwarded connections that one connection carries at once.
	maxChannels = 256
	// readAhead holds a few of the largest packets. x/crypto alone would read each in two parts.
	readAhead = 128 << 10
	// missedKeepalives is how many intervals a client may stay silent.
	missedKeepalives = 3
	// lastWords is how long a connection that has lost its access lives on, to be told so.
	lastWords = 500 * time.Millisecond
)

var errRevoked = errors.New("this connection has lost its access")

// A connection is one client, from before its handshake.
type connection struct {
	net.Conn
	in     *bufio.Reader // of Conn
	server *Server
	ctx    ssh.Context
	from   netip.Addr
	heard  atomic.Bool // since the last keepalive

	life   context.Context // ends with the connection, its access or the server
	cancel context.CancelCauseFunc

	// These are set in the handshake, and never changed after it.
	key       gossh.PublicKey // that the client has proven
	grant     keys.Grant      // as it was then
	explained string          // the last refusal that the client was told of

	welcome  atomic.Pointer[string] // for the first session, if an invite was redeemed
	channels atomic.Int32
	// forwarded records only the first use of ssh -L, since a browser makes hundreds.
	forwarded sync.Once
	// remotes each stop a port of ssh -R. They belong to the goroutine that serves requests.
	remotes map[endpoint]func()
}

type connectionKey struct{}

func connectionOf(ctx ssh.Context) *connection { return ctx.Value(connectionKey{}).(*connection) }

func (s *Server) connect(ctx ssh.Context, raw net.Conn) net.Conn {
	c := &connection{Conn: quickAck(raw), server: s, ctx: ctx, remotes: map[endpoint]func(){}}
	c.in = bufio.NewReaderSize(c.Conn, readAhead)
	if from, ok := raw.RemoteAddr().(*net.TCPAddr); ok {
		c.from = from.AddrPort().Addr().Unmap()
	}
	c.life, c.cancel = context.WithCancelCause(s.ctx)
	ctx.SetValue(connectionKey{}, c)
	s.connections.arrive(c)
	context.AfterFunc(ctx, func() {
		defer panics.Log()
		c.cancel(nil)
		s.connections.leave(c)
	})
	return c
}

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	c.heard.Store(true)
	return n, err
}

// peer returns the client, or nil while the handshake has yet to end.
func (c *connection) peer() *gossh.ServerConn {
	peer, _ := c.ctx.Value(ssh.ContextKeyConn).(*gossh.ServerConn)
	return peer
}

// keepAlive hangs up on a client that has gone without a word, as a sleeping
// laptop does. Any bytes count as a sign of life, since on a slow link the
// answer to a keepalive may wait behind much else.
func (c *connection) keepAlive(interval time.Duration) {
	defer panics.Handle(c.hangUp)
	tick := time.NewTicker(interval)
	defer tick.Stop()
	var asking atomic.Bool
	for silent := 0; silent < missedKeepalives; {
		select {
		case <-c.life.Done():
			return
		case <-tick.C:
		}
		if silent++; c.heard.Swap(false) {
			silent = 0
		}
		if peer := c.peer(); peer != nil && !asking.Swap(true) {
			go func() { // ends with the answer, or the connection
				defer panics.Log()
				_, _, _ = peer.SendRequest("keepalive@openssh.com", true, nil)
				asking.Store(false)
			}()
		}
	}
	c.server.log.Info("client stopped answering", "user", c.grant.User.Name, "from", c.RemoteAddr())
	_ = c.Close()
}

// check returns what the connection's key opens now, and ends the connection if
// that is not what it opened at first: its channels have gone by those permits.
func (c *connection) check(roster keys.Roster) (keys.Grant, error) {
	grant, err := roster.Authenticate(c.key, c.from, time.Now())
	if err == nil && (grant.User.Name != c.grant.User.Name || !grant.User.Created.Equal(c.grant.User.Created) || !grant.Equal(c.grant.Permits)) {
		err = errors.New("the key's user or options have changed; connect again")
	}
	if err != nil && c.life.Err() == nil {
		c.server.Audit.Info("revoked", "user", c.grant.User.Name, "from", c.from, "key", c.grant.Key.Fingerprint(), "cause", err.Error())
		c.cancel(fmt.Errorf("%w: %w", errRevoked, err))
		time.AfterFunc(lastWords, panics.Logged(func() { _ = c.Close() }))
	}
	if cause := context.Cause(c.life); errors.Is(cause, errRevoked) {
		return keys.Grant{}, cause
	}
	return grant, err
}

// authorise is called for every channel and request, since a connection may outlive its key.
func (c *connection) authorise() (keys.Grant, error) { return c.check(c.server.roster()) }

// occupy counts a channel in, until vacate.
func (c *connection) occupy() error {
	if c.channels.Add(1) > maxChannels {
		c.vacate()
		return fmt.Errorf("this connection has %d channels open, which is the limit", maxChannels)
	}
	return nil
}

func (c *connection) vacate() { c.channels.Add(-1) }

// admit authorises a channel and counts it in, or rejects it.
func (c *connection) admit(request gossh.NewChannel) (grant keys.Grant, ok bool) {
	grant, err := c.authorise()
	if err != nil {
		_ = request.Reject(gossh.Prohibited, errRevoked.Error())
	} else if err = c.occupy(); err != nil {
		_ = request.Reject(gossh.ResourceShortage, err.Error())
	}
	return grant, err == nil
}
