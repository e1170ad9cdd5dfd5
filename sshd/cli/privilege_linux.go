package cli

import (
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// become turns a root process into one of the service's account.
func become(service *serviceAccount) error {
	if err := syscall.Setgroups(nil); err != nil {
		return err
	}
	if err := syscall.Setgid(service.gid); err != nil {
		return err
	}
	if err := syscall.Setuid(service.uid); err != nil {
		return err
	}
	// A change of user gives the process's files in /proc to root, and its
	// children's. It could then not map the uid of the sandbox that doctor tries.
	return unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0)
}

// shedPortCapability starts a worker again without the capability that the
// service has for port 22. A sandbox has lost it already; without one, every
// command would inherit it. Capabilities belong to threads, and only an exec
// ends the other threads.
func shedPortCapability() error {
	const port = unix.CAP_NET_BIND_SERVICE
	if held, _ := unix.PrctlRetInt(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_IS_SET, port, 0, 0); held != 1 {
		return nil
	}
	runtime.LockOSThread()
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	err := unix.Capget(&header, &sets[0])
	if err == nil {
		sets[0].Inheritable &^= 1 << port // which takes it out of the ambient set too
		err = unix.Capset(&header, &sets[0])
	}
	if err == nil {
		err = unix.Exec("/proc/self/exe", os.Args, os.Environ())
	}
	return fmt.Errorf("give up the capability to listen on low ports: %w", err)
}
