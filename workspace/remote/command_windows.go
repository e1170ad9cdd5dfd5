package remote

import (
	"os/exec"
	"syscall"
)

// isolate keeps from cmd the Ctrl+C that asks the daemon to stop, and returns the function that kills it.
func isolate(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return func() { _ = cmd.Process.Kill() }
}
