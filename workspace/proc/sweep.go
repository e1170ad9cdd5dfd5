package proc

import (
	"crypto/rand"
	"os"
	"strings"
	"syscall"
	"time"
)

// An entry is a living process, as the system lists it.
type entry struct {
	pid, parent, session int
	resident             int64
	started              int // in clock ticks since the machine booted
}

// An identity tells a process from a later one that has the same number.
type identity struct{ pid, started int }

func (e entry) identity() identity { return identity{e.pid, e.started} }

func identities(entries []entry) map[identity]bool {
	set := map[identity]bool{}
	for _, e := range entries {
		set[e.identity()] = true
	}
	return set
}

func (e entry) marked(mark string) bool { return strings.HasPrefix(e.getenv(MarkVariable), mark) }

// NewMark returns a value for [MarkVariable] that no other process has.
func NewMark() string { return rand.Text() + "." }

// sweepLimit bounds the wait for a process that is stuck in the kernel.
const sweepLimit = 3 * time.Second

// sweep kills the processes that match, and their descendants. It repeats
// until none is left, because one may fork between the listing and the signal.
// One empty listing is no proof: it misses a process whose parent exits
// meanwhile, or whose environment is being replaced by exec.
func sweep(match func(entry) bool) {
	wasEmpty := false
	for end := time.Now().Add(sweepLimit); time.Now().Before(end); time.Sleep(2 * time.Millisecond) {
		doomed := withDescendants(list(), match)
		if len(doomed) == 0 && wasEmpty {
			return
		}
		wasEmpty = len(doomed) == 0
		for _, e := range doomed {
			_ = syscall.Kill(e.pid, syscall.SIGKILL)
		}
	}
}

func withDescendants(all []entry, match func(entry) bool) []entry {
	var found []entry
	children := map[int][]entry{}
	for _, e := range all {
		switch {
		case e.pid == os.Getpid():
		case match(e):
			found = append(found, e)
		default:
			children[e.parent] = append(children[e.parent], e)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}
