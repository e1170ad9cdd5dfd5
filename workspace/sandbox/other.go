//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
	"runtime"
)

// Start fails: only Linux has namespaces.
func Start(*exec.Cmd, string, Plan) error {
	return errors.New(runtime.GOOS + " has no namespaces")
}

// Reclaim does nothing: no sandbox has had the files.
func Reclaim(string) error { return nil }

// Enter returns nil: this process is not in a sandbox.
func Enter() (*Plan, error) { return nil, nil }

// Guarded calls start.
func Guarded(_ []string, start func() error) error { return start() }

// CanGuard reports false: only Linux has Landlock.
func CanGuard() bool { return false }

// Advice says how to get a sandbox.
func Advice() string { return "run the server on Linux, in a virtual machine if need be" }

// Delegated fails: only Linux has cgroups.
func Delegated() (*Cgroup, error) { return nil, errors.New(runtime.GOOS + " has no cgroups") }
