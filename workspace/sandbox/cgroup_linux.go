package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const cgroupRoot = "/sys/fs/cgroup"

// Delegated takes charge of the daemon's cgroup, or says why that is not the daemon's to divide.
func Delegated() (*Cgroup, error) {
	raw, _ := os.ReadFile("/proc/self/cgroup")
	own, unified := strings.CutPrefix(strings.TrimSpace(string(raw)), "0::")
	if !unified {
		return nil, errors.New("the host does not use cgroup v2 alone")
	}
	dir := filepath.Join(cgroupRoot, own)
	// Root may write to any cgroup. One is meant for it if systemd has marked
	// it so, or if it is the top of a container's.
	_, err := unix.Getxattr(dir, "trusted.delegate", nil)
	if unix.Access(dir, unix.W_OK) != nil || os.Geteuid() == 0 && err != nil && own != "/" {
		return nil, errors.New("no cgroup is delegated to the server")
	}
	return claim(dir)
}
