package sshd

import (
	"context"
	"io"

	"charm.land/ssh"
	gossh "golang.org/x/crypto/ssh"

	"hearth/engine"
	"hearth/keys"
	"hearth/sshd/command"
	"hearth/workspace/wire"
)

// A channel is the state of one session channel. It stands in for the
// connection's context, which under ControlMaster many channels share and outlive.
type channel struct {
	ssh.Context
	id   identity
	user keys.User

	life context.Context // ends when the channel closes, or the server does
	raw  io.Writer       // the output without the emulated terminal's "\r"
}

// accepting is a gossh.NewChannel that keeps hold of the channel that it opens.
type accepting struct {
	gossh.NewChannel
	into *channel
}

func (a accepting) Accept() (gossh.Channel, <-chan *gossh.Request, error) {
	opened, requests, err := a.NewChannel.Accept()
	a.into.raw = opened
	return opened, requests, err
}

func (s *Server) session(srv *ssh.Server, conn *gossh.ServerConn, request gossh.NewChannel, ctx ssh.Context) {
	id, user, err := s.authorise(ctx)
	if err != nil {
		s.opts.Log.Info("channel refused", "from", ctx.RemoteAddr(), "err", err)
		_ = request.Reject(gossh.Prohibited, "this key no longer has access")
		return
	}
	life, cancel := context.WithCancel(s.ctx)
	defer cancel()
	c := &channel{Context: ctx, id: id, user: user, life: life}
	ssh.DefaultSessionHandler(srv, conn, accepting{request, c}, c) // returns when the channel closes
}

// run serves a shell or exec request. The order at the end is: all output, the
// exit status, close (RFC 4254, section 6.10).
func (s *Server) run(sess ssh.Session) {
	c := sess.Context().(*channel)
	if !s.admit() {
		_, _ = io.WriteString(sess.Stderr(), "hearth: "+engine.ErrShutdown.Error()+"\n")
		_ = sess.Exit(command.ExitRestarting)
		return
	}
	defer s.commands.Done()
	env := command.Env{
		Client: s.opts.Engine.Client(c.user.Name), Engine: s.opts.Engine, Secrets: s.opts.Keys, User: c.user, Key: c.id.key, Login: sess.User(), SSH: c.id.ssh,
		In: sess, Out: sess, Err: sess.Stderr(),
		Ping: func() error {
			_, err := sess.SendRequest("keepalive@openssh.com", true, nil) // a refusal is an answer too
			return err
		},
	}
	if pty, windows, ok := sess.Pty(); ok {
		env.Terminal = &command.Terminal{
			Type: pty.Term, Window: window(pty.Window), Resizes: latest(windows), Raw: c.raw,
			Environ: append(sess.Environ(), "TERM="+pty.Term),
		}
	}
	status := command.Run(c.life, env, sess.RawCommand())
	// Only the name is logged: the rest is the user's own text.
	s.opts.Log.Info("command", "user", c.user.Name, "name", command.Name(sess.RawCommand()), "status", status)
	_ = sess.Exit(status) // the client may be gone
}

func window(w ssh.Window) wire.Window { return wire.Window{Columns: w.Width, Rows: w.Height} }

// latest passes on the newest size. It always drains windows, which would
// otherwise block the channel's requests, and ends when the channel closes.
func latest(windows <-chan ssh.Window) <-chan wire.Window {
	newest := make(chan wire.Window, 1)
	go func() {
		for w := range windows {
			select {
			case <-newest:
			default:
			}
			newest <- window(w)
		}
	}()
	return newest
}
