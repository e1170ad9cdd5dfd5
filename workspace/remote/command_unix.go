//go:build unix

package remote

import (
	"os/exec"
	"syscall"
)

// isolate keeps from cmd the Ctrl+C that asks the daemon to stop, and returns the function that kills it.
func isolate(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return func() {
		// Once it has been waited for, its number may be another's.
		if cmd.Process.Signal(syscall.Signal(0)) == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}
	}
}
