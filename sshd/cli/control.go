package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"hearth/engine"
	"hearth/keys"
	"hearth/sshd/backup"
	"hearth/sshd/command"
	"hearth/tui/format"
	"hearth/workspace/panics"
)

const (
	// controlSocket is where a running server takes the commands of the hearth program.
	controlSocket = "control.sock"
	// claimPatience is how long a folder is waited for while its holder does not answer.
	claimPatience = 30 * time.Second
)

// A request is an admin's command line with its input, and a response all that came of it.
type (
	request struct {
		Line  string
		Input []byte
		// Backup, if set, asks for that instead, and is answered in a stream.
		Backup *backupRequest `json:",omitempty"`
	}
	response struct {
		Out, Err string
		Status   int
	}
)

// claim returns the lock of a data folder or, if a server holds that, a
// connection to it. Any other holder is about to finish, or to listen.
func claim(ctx context.Context, dir string) (*flock.Flock, net.Conn, error) {
	lock := flock.New(filepath.Join(dir, "lock"))
	for giveUp := time.Now().Add(claimPatience); time.Now().Before(giveUp); time.Sleep(20 * time.Millisecond) {
		if held, err := lock.TryLock(); held || err != nil {
			if err = cmp.Or(err, backup.CheckFinished(dir)); err != nil {
				return nil, nil, errors.Join(err, lock.Close())
			}
			return lock, nil, nil
		}
		if server, err := atSocket(dir, func(path string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", path) }); err == nil {
			return nil, server, nil
		}
	}
	return nil, nil, fmt.Errorf("another hearth is using %s, and has not answered in %s; stop it, or try again", dir, claimPatience)
}

// atSocket calls use with a path to the control socket that is short enough for an address.
func atSocket[T any](dir string, use func(path string) (T, error)) (none T, _ error) {
	const longest = 100
	if path := filepath.Join(dir, controlSocket); len(path) <= longest {
		return use(path)
	}
	detour, err := os.MkdirTemp("/tmp", "hearth-")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(detour)
	if err := os.Symlink(dir, filepath.Join(detour, "d")); err != nil {
		return none, err
	}
	return use(filepath.Join(detour, "d", controlSocket))
}

// perform has the server run a request or, if there is none, stands in for it.
func (d *dataDir) perform(ctx context.Context, r request) (answer response, err error) {
	dir, store, err := d.open()
	if err != nil {
		return answer, err
	}
	lock, server, err := claim(ctx, dir)
	if err != nil {
		return answer, err
	}
	if server != nil {
		defer server.Close()
		if err := cmp.Or(json.NewEncoder(server).Encode(r), json.NewDecoder(server).Decode(&answer)); err != nil {
			return answer, fmt.Errorf("the server stopped before it answered (%w); run this again", err)
		}
		return answer, nil
	}
	defer lock.Close()
	h := &host{dir: dir, keys: store, log: slog.New(slog.DiscardHandler)}
	examining := command.Name(r.Line) == "doctor"
	switch err := h.configure(); {
	case err != nil && (!examining || h.broken == nil):
		return answer, err
	case err == nil && examining:
		h.broken = h.confine(ctx)
	}
	// No sandbox may have been planned, and a worker would then run without one.
	h.workers.Admit = func(user string) error {
		if h.elsewhere(user) {
			return nil
		}
		return errors.New("the server is not running")
	}
	closeAll, err := h.assemble(ctx, func(opts engine.Options) (*engine.Engine, error) { return engine.New(opts), nil })
	if err != nil {
		return answer, err
	}
	h.desk.Admit = func(user string) error {
		if h.alone(user) { // whether a sandbox can be had takes a moment to find out
			return nil
		}
		return cmp.Or(h.confine(ctx), h.admit(user))
	}
	return h.operate(ctx, r, h.config.Listen), closeAll()
}

// operate runs a request as whoever runs the server, which listens on address.
func (h *host) operate(ctx context.Context, r request, address string) response {
	var out, errs strings.Builder
	address = cmp.Or(h.now.Load().PublicAddress, reachable(address))
	status := command.Run(ctx, command.Env{
		Desk: h.desk, Client: h.desk.Engine.Client(""), Grant: keys.Operator(), Address: address, SSH: format.Line("", address),
		In: bytes.NewReader(r.Input), Out: &out, Err: &errs, Ping: func() error { return nil },
	}, r.Line)
	return response{out.String(), errs.String(), status}
}

// reachable returns an address at which others may reach a listening one.
func reachable(listening string) string {
	host, port, _ := net.SplitHostPort(listening)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	return net.JoinHostPort(host, port)
}

// listenForRequests opens the control socket, to the daemon's own account only.
// The umask is the whole process's, so nothing else may be starting workers yet.
func (h *host) listenForRequests(ctx context.Context) (l net.Listener, remove func(), err error) {
	path := filepath.Join(h.dir, controlSocket)
	_ = os.Remove(path) // left by a server that was killed
	defer keepPrivate()()
	l, err = atSocket(h.dir, func(path string) (net.Listener, error) { return new(net.ListenConfig).Listen(ctx, "unix", path) })
	if err != nil {
		return nil, nil, fmt.Errorf("listen for the hearth program: %w", err)
	}
	l.(*net.UnixListener).SetUnlinkOnClose(false) // its path may have been a detour
	return l, func() { _, _ = l.Close(), os.Remove(path) }, nil
}

// takeRequests serves the control socket until stop is called.
func (h *host) takeRequests(ctx context.Context, l net.Listener, address string) (stop func()) {
	var serving sync.WaitGroup
	serving.Go(panics.Restarting(ctx, func() {
		for {
			conn, err := l.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(100 * time.Millisecond) // out of descriptors, for now
			default:
				serving.Go(panics.Logged(func() { h.answer(ctx, conn, address) }))
			}
		}
	}))
	return func() {
		_ = l.Close()
		serving.Wait()
	}
}

func (h *host) answer(ctx context.Context, conn net.Conn, address string) {
	defer conn.Close()
	var r request
	_ = conn.SetReadDeadline(time.Now().Add(claimPatience))
	if json.NewDecoder(io.LimitReader(conn, 2*command.MaxKeyBytes)).Decode(&r) != nil {
		return // another server, which only wanted to know that this one is here
	}
	if r.Backup != nil {
		h.sendBackup(ctx, conn, *r.Backup)
		return
	}
	answer := h.operate(context.WithoutCancel(ctx), r, address)
	_ = conn.SetWriteDeadline(time.Now().Add(claimPatience))
	_ = json.NewEncoder(conn).Encode(answer)
}
