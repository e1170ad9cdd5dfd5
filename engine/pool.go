package engine

import (
	"crypto/sha256"
	"slices"
	"sync"

	"hearth/workspace/panics"
)

// A pool holds one kind of program for every user and workspace, whose sessions share them.
type pool[P any] struct {
	mu       sync.Mutex
	crews    map[place]crew[P]
	closed   bool
	stopping sync.WaitGroup
}

type place struct{ user, workspace string }

// A crew is the programs of one place, as of a reading of the settings.
type crew[P any] struct {
	reading int64
	members []member[P]
}

// A plan is for a program that the settings name. make starts nothing.
type plan[P any] struct {
	name   string
	digest [sha256.Size]byte // of all that it is started with
	make   func() (P, stopper)
}

// A stopper stops a program, and returns a function that waits until it has gone.
type stopper func() (wait func())

type member[P any] struct {
	plan[P]
	program P
	stop    stopper // nil if there is nothing to stop
}

// at returns a site's programs, having stopped those that its settings no longer name. The
// latest reading of those decides, so a call that has run for an hour cannot bring one back.
func (p *pool[P]) at(s site, plans func() []plan[P]) []P {
	where := place{s.client.user, s.name}
	if known := p.crew(where); known.reading >= s.reading {
		return known.programs()
	}
	wanted := plans() // which reads secrets, and so holds no lock
	p.mu.Lock()
	defer p.mu.Unlock()
	had, known := p.crews[where]
	if had.reading >= s.reading || p.closed || !known && len(wanted) == 0 {
		return had.programs()
	}
	has, unwanted := crew[P]{reading: s.reading}, slices.Clone(had.members)
	for _, w := range wanted {
		m := member[P]{plan: w}
		if i := slices.IndexFunc(unwanted, func(old member[P]) bool { return old.name == w.name && old.digest == w.digest }); i >= 0 {
			m = unwanted[i]
			unwanted = slices.Delete(unwanted, i, i+1)
		} else {
			m.program, m.stop = w.make()
		}
		has.members = append(has.members, m)
	}
	for _, m := range unwanted {
		p.dismiss(m)
	}
	if p.crews == nil {
		p.crews = map[place]crew[P]{}
	}
	p.crews[where] = has
	return has.programs()
}

func (p *pool[P]) crew(at place) crew[P] {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.crews[at]
}

func (c crew[P]) programs() (all []P) {
	for _, m := range c.members {
		all = append(all, m.program)
	}
	return all
}

// dismiss stops a program without waiting for it. The caller holds p.mu.
func (p *pool[P]) dismiss(m member[P]) {
	if m.stop != nil {
		p.stopping.Go(panics.Logged(m.stop()))
	}
}

// stop ends the programs that which picks. Only a later reading of the settings starts them afresh.
func (p *pool[P]) stop(reading int64, which func(at place, name string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for at, c := range p.crews {
		left := slices.DeleteFunc(slices.Clone(c.members), func(m member[P]) bool {
			picked := which(at, m.name)
			if picked {
				p.dismiss(m)
			}
			return picked
		})
		if len(left) < len(c.members) {
			p.crews[at] = crew[P]{max(reading, c.reading), left}
		}
	}
}

func (p *pool[P]) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.stop(0, func(place, string) bool { return true })
	p.stopping.Wait()
}

// stopPrograms ends the MCP servers and the sidecars of some places.
func (e *Engine) stopPrograms(which func(place) bool) {
	reading, there := e.readings.Load(), func(at place, _ string) bool { return which(at) }
	e.mcp.stop(reading, there)
	e.sidecars.stop(reading, there)
}
