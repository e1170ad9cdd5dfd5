// Package workspacetest gives tests real workers, by running the test binary as one.
package workspacetest

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"hearth/workspace"
	"hearth/workspace/worker"
)

const workerArgument = "-serve-as-worker"

// Main is the TestMain of a package that calls [NewPool].
func Main(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == workerArgument {
		if err := worker.Main(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		syscall.Exit(0) // under the race detector, os.Exit(0) sleeps for a second
	}
	os.Exit(m.Run())
}

// NewPool returns a pool over the users' folders in dir, closed when the test ends.
func NewPool(t testing.TB, dir string) *workspace.Pool {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	pool := workspace.NewPool(workspace.Options{Dir: dir, Command: []string{self, workerArgument}, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(pool.Close)
	return pool
}

// WriteFiles writes files, by their paths below dir.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// ReadFile returns a file's content, or "" if there is no such file.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	raw, err := os.ReadFile(path)
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	return string(raw)
}

// Need returns the path of a program. Without it the test is skipped, or fails in CI.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	switch {
	case err == nil:
	case os.Getenv("CI") == "true":
		t.Fatalf("%s is not installed, and CI must run this test", program)
	default:
		t.Skipf("%s is not installed", program)
	}
	return path
}

// Eventually waits for a condition that nothing announces, such as a file appearing.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	poll := time.NewTicker(5 * time.Millisecond)
	defer poll.Stop()
	for giveUp := time.After(2 * time.Minute); !holds(); {
		select {
		case <-poll.C:
		case <-giveUp:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Alive reports whether a process exists and has not exited.
func Alive(pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !bytes.Contains(stat, []byte(") Z "))
	}
	return syscall.Kill(pid, 0) == nil
}
