//go:build unix

package cli

import "syscall"

// keepPrivate closes the files that are made before restore to other accounts.
func keepPrivate() (restore func()) {
	old := syscall.Umask(0o077)
	return func() { syscall.Umask(old) }
}
