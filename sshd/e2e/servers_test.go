package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"hearth/workspace/workspacetest"
)

// A server is one of the ways in which the daemon is run.
type server string

const (
	// native is the account that runs the tests, with a sandbox if this machine has one.
	native server = "native"

	asRoot     server = "root"
	asUser     server = "ordinary user"
	unconfined server = "unconfined" // on a host that refuses namespaces
)

var (
	sandboxed  = []server{asRoot, asUser}
	everywhere = []server{asRoot, asUser, unconfined}
)

// on runs a test on each of some servers.
func on(t *testing.T, servers []server, test func(*testing.T, server)) {
	t.Parallel()
	for _, s := range servers {
		t.Run(string(s), func(t *testing.T) { test(t, s) })
	}
}

var sandboxFault = sync.OnceValue(func() error { return workspacetest.ProbeSandbox(context.Background(), quickBinary, "worker") })

// ordinaryID is the account of asUser, when root runs the tests.
const ordinaryID = 65533

// prepare sets a host up as this kind of server, before it has any user.
func (s server) prepare(h *host) {
	h.Helper()
	root := os.Geteuid() == 0
	switch {
	case s == native && sandboxFault() != nil:
		h.Sandbox = `mode = "none"`
	case s == unconfined && sandboxFault() == nil:
		h.Adjust = withoutNamespaces
	case s == asRoot && !root:
		h.Skip("this needs root")
	case s == asUser && root:
		h.must(os.Chmod(filepath.Dir(h.Dir), 0o711))
		h.must(os.RemoveAll(h.Data()))
		h.must(os.Chown(h.Dir, ordinaryID, ordinaryID))
		h.Adjust = func(cmd *exec.Cmd) {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryID, Gid: ordinaryID}}
		}
	}
	if s == asRoot || s == unconfined {
		h.Daemon = quickBinary // the same tests run under the race detector as an ordinary user
	}
	if s == asRoot || s == asUser {
		workspacetest.Require(h, "a sandbox", sandboxFault())
	}
	h.must(h.Extend(""))
}
