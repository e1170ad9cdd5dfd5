//go:build !linux

package watch

import "errors"

// A Watcher cannot be had on this system.
type Watcher struct{}

// New fails, so callers must look at every file.
func New() (*Watcher, error) { return nil, errors.ErrUnsupported }

// Add fails.
func (*Watcher) Add(_, _ string) error { return errors.ErrUnsupported }

// AddWhole fails.
func (*Watcher) AddWhole(_, _ string) error { return errors.ErrUnsupported }

// Drain reports that events were lost.
func (*Watcher) Drain() (events []Event, complete bool) { return nil, false }

// Quiet reports false.
func (*Watcher) Quiet() bool { return false }

// Close does nothing.
func (*Watcher) Close() {}
