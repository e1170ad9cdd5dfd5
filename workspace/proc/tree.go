package proc

import (
	"context"
	"time"
)

// settlePoll is for systems where the end of an orphan is not announced.
const settlePoll = 2 * time.Second

// named reports whether the command's number may be taken to stand for its group
// and session. After its exit that number may become another's, so it is used
// only for want of a tag.
func (p *Process) named() bool {
	select {
	case <-p.done:
		return p.tag == 0
	default:
		return true
	}
}

func (p *Process) owns(e entry) bool {
	return e.tagged(p.tag) || e.session == p.pid && p.named() || e.marked(p.mark)
}

// tree returns the command and all that it started, as far as they are alive.
func (p *Process) tree() []entry { return withDescendants(list(), p.owns) }

// Names returns the start of the command line of each process in the command's tree.
func (p *Process) Names() (names []string) {
	for _, e := range p.tree() {
		if name := e.name(); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Settle waits until the command and all that it started have ended. It reports false if ctx ends first.
func (p *Process) Settle(ctx context.Context) bool {
	select {
	case <-p.done:
	case <-ctx.Done():
		return false
	}
	for {
		ended := p.family.nextOrphan() // the last of a tree has no parent left but the worker
		if !p.survived() {
			return true
		}
		select {
		case <-ended:
		case <-time.After(settlePoll):
		case <-ctx.Done():
			return false
		}
	}
}

func (f *Family) nextOrphan() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.orphan
}
