package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"hearth/workspace/panics"
	"hearth/workspace/proc"
	"hearth/workspace/wire"
)

// hangupGrace is how long a command may take to notice that its user has left.
const hangupGrace = 2 * time.Second

// ctrlD ends a terminal's input at the start of a line. Elsewhere it only hands the line over.
const ctrlD = "\x04"

// streams are the worker's ends of a command's input and output.
type streams struct {
	in       *os.File
	out      map[wire.Kind]*os.File
	terminal bool       // in is a pseudo-terminal, and the only output too
	child    []*os.File // the other ends, closed once the command has them
}

// shell runs a person's command, or an interactive shell.
func shell(ctx context.Context, c *call, args wire.ShellArgs) error {
	cmd := c.command()
	if args.Command != "" {
		cmd = c.command("-c", args.Command)
	}
	start := c.lasting(c.activity(args.Command), c.family.Start)
	return c.converse(ctx, cmd, conversation{terminal: args.Terminal, start: start, stop: hangUp})
}

// hangUp ends a person's command as a closed terminal does, so that what they started with nohup goes on.
func hangUp(p *proc.Process) {
	p.Hangup()
	select {
	case <-p.Done():
	case <-time.After(hangupGrace):
		p.Terminate()
	}
}

// A conversation says how converse runs a command.
type conversation struct {
	terminal *wire.Terminal // nil for pipes
	start    starter
	// stop ends the command if the caller leaves first.
	stop func(*proc.Process)
	// exited, if set, runs after the command, and may still write to the caller's standard error.
	exited func(stderr io.Writer)
}

// converse joins a command to the caller at the stream's other end.
func (c *call) converse(ctx context.Context, cmd *exec.Cmd, how conversation) error {
	s, err := connect(cmd, how.terminal)
	if err != nil {
		return fmt.Errorf("connect the shell: %w", err)
	}
	defer s.close()
	p, err := how.start(cmd)
	closeAll(s.child)
	if err != nil {
		return explainStart(err)
	}

	frames := wire.Shared(c.stream)
	var finishers []func()
	for kind, r := range s.out {
		finishers = append(finishers, relay(output{frames, kind}, r))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // ends when the daemon closes its side
		defer panics.Log()
		defer cancel()
		s.obey(c.stream, frames)
		c.abandon(answerGrace)
	}()

	select {
	case <-p.Done():
	case <-ctx.Done():
		how.stop(p)
	}
	status := p.Wait()
	for _, finish := range finishers {
		finish()
	}
	if how.exited != nil {
		how.exited(output{frames, wire.Stderr})
	}
	return wire.WriteJSON(frames, wire.Result, wire.Exit{Status: status})
}

func connect(cmd *exec.Cmd, t *wire.Terminal) (*streams, error) {
	if t != nil {
		return connectTerminal(cmd, *t)
	}
	var ours, theirs []*os.File
	for i := range 3 {
		r, w, err := os.Pipe()
		if err != nil {
			closeAll(append(ours, theirs...))
			return nil, err
		}
		if i == 0 {
			r, w = w, r
		}
		ours, theirs = append(ours, r), append(theirs, w)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	return &streams{in: ours[0], out: map[wire.Kind]*os.File{wire.Stdout: ours[1], wire.Stderr: ours[2]}, child: theirs}, nil
}

func connectTerminal(cmd *exec.Cmd, t wire.Terminal) (*streams, error) {
	blocking, tty, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer blocking.Close()
	// Package pty leaves its file in blocking mode, where deadlines do not work.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = syscall.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, errors.Join(err, tty.Close())
	}
	master := os.NewFile(uintptr(fd), "terminal")
	s := &streams{in: master, out: map[wire.Kind]*os.File{wire.Stdout: master}, terminal: true, child: []*os.File{tty}}
	s.resize(t.Window)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.Env = append(cmd.Env, "TERM="+t.Type)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setctty: true}
	return s, nil
}

// obey carries out the daemon's frames until it sends no more.
func (s *streams) obey(r io.Reader, frames io.Writer) {
	input := make(chan []byte, wire.StdinCredit)
	defer close(input)
	go func() { // a blocked write ends when the shell closes s.in
		defer panics.Log()
		midLine := false
		for data := range input {
			switch {
			case len(data) > 0:
				_, _ = s.in.Write(data) // a command need not read its input
				midLine = data[len(data)-1] != '\n' && data[len(data)-1] != '\r'
			case s.terminal && midLine:
				_, _ = s.in.WriteString(ctrlD + ctrlD)
			case s.terminal:
				_, _ = s.in.WriteString(ctrlD)
			default:
				_ = s.in.Close()
			}
			_ = wire.WriteFrame(frames, wire.Consumed, nil)
		}
	}()
	for {
		kind, payload, err := wire.ReadFrame(r)
		var window wire.Window
		switch {
		case err != nil:
			return
		case kind == wire.Stdin:
			input <- payload
		case kind == wire.Resize && json.Unmarshal(payload, &window) == nil:
			s.resize(window)
		}
	}
}

func (s *streams) resize(w wire.Window) {
	if raw, err := s.in.SyscallConn(); err == nil && s.terminal {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: uint16(w.Rows), Col: uint16(w.Columns)})
		})
	}
}

func (s *streams) close() {
	_ = s.in.Close()
	if !s.terminal {
		for _, r := range s.out {
			go discard(r)
		}
	}
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// output sends what is written to it as frames of one kind.
type output struct {
	frames io.Writer
	kind   wire.Kind
}

func (o output) Write(p []byte) (int, error) {
	return len(p), wire.WriteFrame(o.frames, o.kind, p)
}
