//go:build unix

package launch

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"hearth/workspace/proc"
	"hearth/workspace/sandbox"
)

// inherited is all of this process's environment that a worker gets unasked. The
// rest may hold API keys.
var inherited = []string{"PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"}

// Start starts a worker. The caller ends it.
func Start(spec Spec) (*Process, error) {
	mark, dir, complaint := proc.NewMark(), filepath.Join(spec.Dir, spec.User), &Complaint{}
	link, theirs, err := newLink()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := exec.Command(spec.Command[0], spec.Command[1:]...) //nolint:noctx // it outlives any call
	cmd.Args[0] = "hearth"
	cmd.Env = slices.Concat(environment(), spec.Env, []string{"USER=" + spec.User, "LOGNAME=" + spec.User, proc.MarkVariable + "=" + mark})
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirs, theirs, complaint, time.Second
	if spec.Plan != nil {
		cmd.Args = append(cmd.Args, ".")
		err = sandbox.Start(cmd, dir, *spec.Plan)
	} else {
		// In its own session, the Ctrl+C that asks the daemon to stop does not reach it.
		cmd.Args, cmd.SysProcAttr = append(cmd.Args, dir), &syscall.SysProcAttr{Setsid: true}
		if err = sandbox.Reclaim(dir); err == nil {
			err = cmd.Start()
		}
	}
	if err != nil {
		return nil, errors.Join(err, link.Close())
	}
	p := Watch(link, complaint, func() error {
		err := cmd.Wait()
		if err != nil && spec.Plan == nil { // a sandbox's processes end with its first
			proc.TerminateMarked(mark)
		}
		return err
	}, func() { _ = cmd.Process.Kill() })
	p.PID = cmd.Process.Pid
	return p, nil
}

// newLink returns the two ends of a socket. Unlike a pipe, that cannot be opened again through /proc.
func newLink() (ours net.Conn, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	near, far := os.NewFile(uintptr(ends[0]), "link"), os.NewFile(uintptr(ends[1]), "link")
	defer near.Close()
	if ours, err = net.FileConn(near); err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return ours, far, nil
}

func environment() []string {
	env := []string{"LANG=C.UTF-8"} // a later value wins
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}
