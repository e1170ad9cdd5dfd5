package workspace_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Under the name "program", the test binary does in a sandbox what a shell cannot.
func init() {
	if filepath.Base(os.Args[0]) != "program" {
		return
	}
	switch os.Args[1] {
	case "calls":
		makeCalls()
	case "echo":
		echo(os.Args[2:])
	}
	syscall.Exit(0)
}

// install puts the program on the user's PATH. Their worker must not have started yet.
func (f fixture) install() {
	f.t.Helper()
	raw, err := os.ReadFile("/proc/self/exe")
	must(f.t, err)
	bin := filepath.Join(f.folder(), "home", ".local", "bin")
	must(f.t, os.MkdirAll(bin, 0o755))
	must(f.t, os.WriteFile(filepath.Join(bin, "program"), raw, 0o755))
}

// serve starts the program's echo server, and returns its process id once it listens.
func (f fixture) serve(addresses string) string {
	f.t.Helper()
	got := f.run("read -r pid < <(exec program echo " + addresses + ") && printf %s $pid")
	if got.Status != 0 {
		f.t.Fatalf("the server said %q", got.Output)
	}
	return got.Output
}

// echo answers each connection with $USER, and then with what it has read by the end.
func echo(addresses []string) {
	var serving sync.WaitGroup
	for _, address := range addresses {
		l, err := net.Listen("tcp", address) //nolint:noctx // it ends with the process
		if err != nil {
			panic(err)
		}
		serving.Go(func() {
			for {
				conn, err := l.Accept()
				if err != nil {
					return
				}
				said, _ := io.ReadAll(conn)
				fmt.Fprintf(conn, "%s: %s", os.Getenv("USER"), said)
				_ = conn.Close()
			}
		})
	}
	fmt.Println(os.Getpid())
	serving.Wait()
}

// calls have arguments that do nothing, and to which the kernel itself gives
// another answer than the filter: mostly that they are invalid.
var calls = []struct {
	name   string
	number uintptr
	args   [3]uintptr
	want   unix.Errno
}{
	{"unshare", unix.SYS_UNSHARE, [3]uintptr{unix.CLONE_NEWUSER | unix.CLONE_VFORK}, unix.EPERM},
	{"clone", unix.SYS_CLONE, [3]uintptr{unix.CLONE_NEWUSER | unix.CLONE_FS}, unix.EPERM},
	{"clone3", unix.SYS_CLONE3, [3]uintptr{}, unix.ENOSYS},
	{"setns", unix.SYS_SETNS, [3]uintptr{999}, unix.EPERM},
	{"mount", unix.SYS_MOUNT, [3]uintptr{}, unix.EPERM},
	{"umount2", unix.SYS_UMOUNT2, [3]uintptr{}, unix.EPERM},
	{"open_tree", unix.SYS_OPEN_TREE, [3]uintptr{}, unix.EPERM},
	{"chroot", unix.SYS_CHROOT, [3]uintptr{}, unix.EPERM},
	{"add_key", unix.SYS_ADD_KEY, [3]uintptr{}, unix.EPERM},
	{"keyctl", unix.SYS_KEYCTL, [3]uintptr{999}, unix.EPERM},
	{"io_uring_setup", unix.SYS_IO_URING_SETUP, [3]uintptr{}, unix.EPERM},
	{"io_uring_enter", unix.SYS_IO_URING_ENTER, [3]uintptr{999}, unix.EPERM},
	{"packet socket", unix.SYS_SOCKET, [3]uintptr{unix.AF_PACKET, unix.SOCK_RAW}, unix.EAFNOSUPPORT},
	{"packet socket pair", unix.SYS_SOCKETPAIR, [3]uintptr{unix.AF_PACKET, unix.SOCK_RAW}, unix.EAFNOSUPPORT},

	{"unix socket", unix.SYS_SOCKET, [3]uintptr{unix.AF_UNIX, unix.SOCK_STREAM}, 0},
	{"unix socket pair", unix.SYS_SOCKETPAIR, [3]uintptr{unix.AF_UNIX, unix.SOCK_STREAM}, unix.EFAULT},
	{"TCP socket", unix.SYS_SOCKET, [3]uintptr{unix.AF_INET, unix.SOCK_STREAM}, 0},
	{"UDP socket", unix.SYS_SOCKET, [3]uintptr{unix.AF_INET, unix.SOCK_DGRAM}, 0},
	{"netlink socket", unix.SYS_SOCKET, [3]uintptr{unix.AF_NETLINK, unix.SOCK_RAW}, 0},
	{"unshare of descriptors", unix.SYS_UNSHARE, [3]uintptr{unix.CLONE_FILES}, 0},
}

// makeCalls prints each answer that is not the one wanted.
func makeCalls() {
	var thread sync.WaitGroup
	thread.Go(func() {
		runtime.LockOSThread()
		for _, c := range calls {
			if _, _, got := unix.Syscall6(c.number, c.args[0], c.args[1], c.args[2], 0, 0, 0); got != c.want {
				fmt.Printf("%s: %v\n", c.name, got)
			}
		}
	})
	thread.Wait()
	if err := exec.Command("true").Run(); err != nil { //nolint:noctx // it ends at once
		fmt.Println("fork:", err)
	}
	fmt.Println("done")
}
