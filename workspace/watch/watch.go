// Package watch reports which entries of some folders have changed. It has no goroutine: the kernel queues the
// events, and the caller collects them when it wants to know.
package watch

// An Event says that an entry may have changed.
type Event struct {
	// Path is the label of the watched folder, joined to the entry's name.
	Path string
	// Arrived means that the entry was created or moved in. If it is a folder, nothing in it is watched yet.
	Arrived bool
}
