package sshd

import (
	"cmp"
	"context"
	"errors"
	"io"

	"charm.land/ssh"
	gossh "golang.org/x/crypto/ssh"

	"hearth/engine"
	"hearth/keys"
	"hearth/sshd/command"
	"hearth/tui/format"
	"hearth/workspace/wire"
)

// A channel is the state of one session channel. It stands in for the
// connection's context, which under ControlMaster many channels share and outlive.
type channel struct {
	ssh.Context
	conn  *connection
	grant keys.Grant

	life context.Context // ends when the channel closes, or the connection's life does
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
	c := connectionOf(ctx)
	grant, ok := c.admit(request)
	if !ok {
		return
	}
	defer c.vacate()
	life, cancel := context.WithCancel(c.life)
	defer cancel()
	ch := &channel{Context: ctx, conn: c, grant: grant, life: life}
	ssh.DefaultSessionHandler(srv, conn, accepting{request, ch}, ch) // returns when the channel closes
}

// run serves a shell, exec or subsystem request. The order at the end is: all
// output, the exit status, close (RFC 4254, section 6.10).
func (s *Server) run(sess ssh.Session) {
	ch := sess.Context().(*channel)
	say := func(err error) { _, _ = io.WriteString(sess.Stderr(), "hearth: "+err.Error()+"\n") }
	if !s.begin() {
		say(engine.ErrShutdown)
		_ = sess.Exit(command.ExitRestarting)
		return
	}
	defer s.tasks.Done()
	if welcome := ch.conn.welcome.Swap(nil); welcome != nil {
		_, _ = io.WriteString(sess.Stderr(), *welcome)
	}
	line := sess.RawCommand()
	if sess.Subsystem() != "" {
		line = command.SFTP
	}
	line = cmp.Or(ch.grant.Command, line)
	status := command.ExitFailed
	if grant, err := ch.conn.authorise(); err == nil { // a client may keep a channel unused for as long as it likes
		status = command.Run(ch.life, s.env(sess, ch, grant), line)
	}
	if cause := context.Cause(ch.life); errors.Is(cause, errRevoked) {
		say(cause)
	}
	// Only the name is logged: the rest is the user's own text.
	s.log.Info("command", "user", ch.grant.User.Name, "name", command.Name(line), "status", status)
	_ = sess.Exit(status) // the client may be gone
}

func (s *Server) env(sess ssh.Session, ch *channel, grant keys.Grant) command.Env {
	address := ch.conn.address()
	env := command.Env{
		Desk: s.Desk, Client: s.Engine.Client(grant.User.Name), Grant: grant, Login: sess.User(),
		Address: address, SSH: format.Line("", address, IdentityOptions(s.Keys, grant.Key)...),
		In: sess, Out: sess, Err: sess.Stderr(), Environ: sess.Environ(),
		Ping: func() error {
			_, err := sess.SendRequest("keepalive@openssh.com", true, nil) // a refusal is an answer too
			return err
		},
	}
	if pty, windows, ok := sess.Pty(); ok {
		env.Terminal = &command.Terminal{Type: pty.Term, Window: window(pty.Window), Resizes: latest(windows), Raw: ch.raw}
	}
	if ssh.AgentRequested(sess) {
		env.ForwardAgent = func(ctx context.Context) (string, error) {
			switch {
			case !s.config.AgentForwarding:
				return "", errors.New("the server has not set server.agent_forwarding")
			case !grant.Agent:
				return "", errors.New("this key does not permit it")
			}
			return ch.conn.forwardAgent(ctx)
		}
	}
	return env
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
