package proc

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// A Census counts a family's living processes.
type Census struct {
	Processes int
	Resident  int64 // bytes
	Listeners []Listener
}

// A Listener is a TCP socket of theirs that waits for connections.
type Listener struct {
	Address netip.AddrPort
	PID     int
	Name    string
	owner   entry
}

// Getenv returns a variable that the listening process was started with.
func (l Listener) Getenv(name string) string { return l.owner.getenv(name) }

// Census looks at the family as it is now. Listeners come in the order of their addresses.
func (f *Family) Census() Census {
	all := f.descendants()
	c := Census{Processes: len(all)}
	if len(all) == 0 {
		return c
	}
	sockets := listening()
	for _, e := range all {
		c.Resident += e.resident
	}
	f.counting.Lock()
	defer f.counting.Unlock()
	// Finding an owner reads every descriptor of every process, so it is done only when something has changed.
	if !f.ownersHold(sockets, all) {
		f.owners = findOwners(sockets, f.descendants()) // listed anew, since an owner may be younger than all
	}
	for inode, owner := range f.owners {
		if owner.pid == 0 {
			continue
		}
		if name := owner.name(); name != "" { // or it is exiting
			c.Listeners = append(c.Listeners, Listener{sockets[inode], owner.pid, name, owner})
		}
	}
	slices.SortFunc(c.Listeners, func(a, b Listener) int { return a.Address.Compare(b.Address) })
	return c
}

func (f *Family) ownersHold(sockets map[string]netip.AddrPort, all []entry) bool {
	return maps.EqualFunc(sockets, f.owners, func(_ netip.AddrPort, owner entry) bool {
		return owner.pid == 0 || slices.ContainsFunc(all, func(e entry) bool { return e.pid == owner.pid })
	})
}

// findOwners returns an entry for each socket, which is zero if none of all has it.
func findOwners(sockets map[string]netip.AddrPort, all []entry) map[string]entry {
	owners := map[string]entry{}
	for inode := range sockets {
		owners[inode] = entry{}
	}
	for _, e := range all { // parents come first, and are the ones to name
		for _, inode := range e.sockets() {
			if owner, ok := owners[inode]; ok && owner.pid == 0 {
				owners[inode] = e
			}
		}
	}
	return owners
}

func (e entry) within(dir string) bool { return strings.HasPrefix(e.dir()+"/", dir+"/") }

// Within names the family's processes whose current folder is in dir.
func (f *Family) Within(dir string) []string {
	var names []string
	for _, e := range f.descendants() {
		if e.within(dir) {
			names = append(names, e.name())
		}
	}
	return names
}
