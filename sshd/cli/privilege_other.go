//go:build !linux

package cli

import "errors"

// become fails: the service is systemd's, and so only on Linux.
func become(*serviceAccount) error { return errors.ErrUnsupported }

// shedPortCapability has nothing to do: only Linux has ambient capabilities.
func shedPortCapability() error { return nil }
