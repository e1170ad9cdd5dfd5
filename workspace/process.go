package workspace

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"hearth/workspace/proc"
	"hearth/workspace/wire"
)

const (
	startTimeout = 30 * time.Second
	// stopTimeout is how long a worker may take to clean up before it is killed.
	stopTimeout = 10 * time.Second
	// maxComplaint bounds how much of a worker's standard error is logged.
	maxComplaint = 16 << 10
)

// inherited is all of the daemon's environment that a worker gets. The rest
// may hold API keys.
var inherited = []string{"PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"}

// A process is a running worker.
type process struct {
	cmd    *exec.Cmd
	mux    *yamux.Session
	exited chan struct{} // closed once it and its descendants are gone
}

func start(ctx context.Context, command []string, dir, user string, log *slog.Logger) (*process, error) {
	mark := proc.NewMark()
	cmd := exec.Command(command[0], append(command[1:len(command):len(command)], dir)...) //nolint:noctx // it outlives ctx
	cmd.Args[0] = "hearth"
	cmd.Env = append(environment(), "USER="+user, "LOGNAME="+user, proc.MarkVariable+"="+mark)
	// In its own session, the Ctrl+C that asks the daemon to stop does not reach it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	complaint := &complaint{}
	cmd.Stderr, cmd.WaitDelay = complaint, time.Second

	link, err := startLinked(cmd)
	if err != nil {
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	p := &process{cmd: cmd, exited: make(chan struct{})}
	if p.mux, err = yamux.Client(link, wire.Multiplexing()); err != nil {
		panic(err) // yamux refuses only invalid settings, and ours are constant
	}
	log.Info("worker started", "pid", cmd.Process.Pid)
	go func() {
		defer close(p.exited)
		err := cmd.Wait()
		_ = p.mux.Close()
		if err != nil {
			proc.KillMarked(mark)
		}
		if err != nil || complaint.Len() > 0 {
			log.Warn("worker ended", "err", err, "stderr", complaint.String())
		}
	}()

	if err := p.greet(ctx); err != nil {
		p.stop()
		return nil, fmt.Errorf("start the worker: %w", explainStart(err, complaint.String()))
	}
	return p, nil
}

func explainStart(err error, stderr string) error {
	if first, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n"); first != "" {
		return fmt.Errorf("it said %q", first)
	}
	return err
}

// startLinked starts cmd with its standard input and output as the link.
func startLinked(cmd *exec.Cmd) (wire.Link, error) {
	theirIn, ourOut, err := os.Pipe()
	if err != nil {
		return wire.Link{}, err
	}
	defer theirIn.Close()
	ourIn, theirOut, err := os.Pipe()
	if err != nil {
		_ = ourOut.Close()
		return wire.Link{}, err
	}
	defer theirOut.Close()
	link := wire.Link{ReadCloser: ourIn, WriteCloser: ourOut}
	cmd.Stdin, cmd.Stdout = theirIn, theirOut
	if err := cmd.Start(); err != nil {
		_ = link.Close()
		return wire.Link{}, err
	}
	return link, nil
}

func (p *process) greet(ctx context.Context) error {
	// One impatient caller must not fail a start that others are waiting for.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	stream, err := open(p, Main, wire.Hello, wire.None{})
	if err != nil {
		return err
	}
	defer stream.Close()
	greeting, err := await[wire.Greeting](ctx, stream)
	if err == nil && greeting.Version != wire.Version {
		err = fmt.Errorf("it speaks protocol %d, not %d; restart the server to finish the upgrade", greeting.Version, wire.Version)
	}
	return err
}

// stop closes the link, which tells the worker to clean up and exit.
func (p *process) stop() {
	_ = p.mux.Close()
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

func environment() []string {
	env := []string{"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8"} // a later value wins
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// A complaint keeps the start of a worker's standard error.
type complaint struct{ strings.Builder }

func (c *complaint) Write(p []byte) (int, error) {
	c.Builder.Write(p[:min(len(p), maxComplaint-c.Len())])
	return len(p), nil
}
