// Package sshd is Hearth's SSH server. It works out who is calling, and hands
// each session channel to package command.
//
// The key that a client proves is its identity. The login name grants nothing,
// and only picks a workspace.
package sshd

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"charm.land/ssh"
	"charm.land/wish/v2"
	gossh "golang.org/x/crypto/ssh"

	"hearth/engine"
	"hearth/keys"
)

const (
	// handshakeTimeout leaves time to accept a host key and type a passphrase.
	handshakeTimeout = 2 * time.Minute
	// maxKeysOffered is above the default of six, since agents hold many keys.
	maxKeysOffered = 30
	// farewell is how long clients have to read their last output at shutdown.
	// It is longer than a worker gives a command that ignores a hang-up.
	farewell = 3 * time.Second
)

// Options are what a server is made of.
type Options struct {
	Engine *engine.Engine
	Keys   *keys.Store
	// PublicAddress, if set, is the host in the ssh lines that users are shown.
	PublicAddress string
	Log           *slog.Logger
}

// A Server serves SSH connections.
type Server struct {
	opts Options
	ssh  *ssh.Server

	ctx    context.Context // ends, with engine.ErrShutdown, at Close
	cancel context.CancelCauseFunc

	mu       sync.Mutex // orders the start of a command against Close
	commands sync.WaitGroup
}

// New returns a server that is not listening yet.
func New(opts Options) (*Server, error) {
	hostKey, err := opts.Keys.HostKey()
	if err != nil {
		return nil, err
	}
	s := &Server{opts: opts}
	s.ssh, err = wish.NewServer(wish.WithHostKeyPEM(hostKey), wish.WithVersion("Hearth"), wish.WithPublicKeyAuth(s.known), ssh.EmulatePty())
	if err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.ssh.HandshakeTimeout = handshakeTimeout
	s.ssh.ServerConfigCallback = func(ssh.Context) *gossh.ServerConfig { return &gossh.ServerConfig{MaxAuthTries: maxKeysOffered} }
	s.ssh.ConnCallback = func(ctx ssh.Context, c net.Conn) net.Conn {
		ctx.SetValue(identityKey{}, sync.OnceValues(func() (identity, error) { return s.identify(ctx) }))
		return quickAck(c)
	}
	s.ssh.ConnectionFailedCallback = func(c net.Conn, err error) {
		opts.Log.Info("login failed", "from", c.RemoteAddr(), "err", err)
	}
	// What is not listed here is refused: subsystems, forwarding and all other channels.
	s.ssh.Handler = s.run
	s.ssh.ChannelHandlers = map[string]ssh.ChannelHandler{"session": s.session}
	s.ssh.RequestHandlers = map[string]ssh.RequestHandler{}
	s.ssh.SubsystemHandlers = map[string]ssh.SubsystemHandler{}
	return s, nil
}

// Serve accepts connections until Close.
func (s *Server) Serve(l net.Listener) error {
	stop := context.AfterFunc(s.ctx, func() { _ = l.Close() })
	defer stop()
	if err := s.ssh.Serve(l); s.ctx.Err() == nil && !errors.Is(err, ssh.ErrServerClosed) {
		return err
	}
	return nil
}

// Close tells running commands that the server is going, and then hangs up.
func (s *Server) Close() {
	s.mu.Lock()
	s.cancel(engine.ErrShutdown)
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	_ = s.ssh.Shutdown(ctx) // some clients stay connected with nothing running
	_ = s.ssh.Close()
	s.commands.Wait()
}

// admit counts a command in, unless the server is closing.
func (s *Server) admit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.commands.Add(1)
	}
	return s.ctx.Err() == nil
}
