package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"hearth/workspace/disk"
	"hearth/workspace/panics"
	"hearth/workspace/remote"
)

// A Host is where a worker runs, and how it is confined there.
type Host struct {
	// Name and Way are zero for the daemon's own machine.
	Name string
	Way  remote.Way
	// Sandbox is nil for none. On another host, its Hidden and its Cgroup are not used.
	Sandbox *Sandbox
	// Env holds variables, as NAME=value, that its workers get.
	Env []string
}

func (h Host) local() bool { return h.Way == nil }

// LinkTiming is for the links to other hosts. Zero fields take their defaults.
type LinkTiming struct {
	// A link is pinged every Ping, and is lost if the answer takes longer than Silence.
	Ping, Silence time.Duration
	// The wait before another try doubles from First up to Longest.
	First, Longest time.Duration
}

func (t LinkTiming) withDefaults() LinkTiming {
	return LinkTiming{cmp.Or(t.Ping, 10*time.Second), cmp.Or(t.Silence, 30*time.Second), cmp.Or(t.First, 500*time.Millisecond), cmp.Or(t.Longest, 15*time.Second)}
}

// Host returns where a user's worker runs.
func (p *Pool) Host(user string) Host {
	if p.opts.Place != nil {
		if host, ok := p.opts.Place(user); ok {
			return host
		}
	}
	return Host{Sandbox: p.opts.Sandbox, Env: p.opts.Env}
}

// Unreachable means that no worker could be started on a user's host, so an
// operation was not begun. Until Retry, others fail with it at once.
type Unreachable struct { //nolint:errname // it reads better where it is matched
	Host         string
	Cause        error
	Since, Retry time.Time
	attempts     int
}

func (u *Unreachable) Error() string {
	return fmt.Sprintf("the host %s cannot be reached: %v", u.Host, u.Cause)
}

// Outage returns the Unreachable in err, or nil.
func Outage(err error) *Unreachable {
	u, _ := errors.AsType[*Unreachable](err)
	return u
}

// outage returns the failure that follows last, which may be nil.
func (p *Pool) outage(user string, host Host, last *Unreachable, cause error) *Unreachable {
	next := &Unreachable{Host: host.Name, Cause: cause, Since: time.Now()}
	if last != nil {
		next.Since, next.attempts = last.Since, last.attempts+1
	}
	if last == nil || last.Error() != next.Error() {
		p.opts.Log.Warn("cannot reach a host", "user", user, "host", host.Name, "err", cause)
	}
	// Jitter keeps a host's users from all coming back together.
	wait := min(p.opts.Link.First<<min(next.attempts, 20), p.opts.Link.Longest)
	next.Retry = time.Now().Add(wait/2 + rand.N(wait/2+1))
	return next
}

// Reach returns why the user has no worker and none can be started, if that is so.
func (w Workspace) Reach(ctx context.Context) error {
	p, err := w.pool.worker(ctx, w.user)
	if err == nil {
		p.release()
	}
	return err
}

// Insist lets the next operation try the user's host, however lately that has failed.
func (w Workspace) Insist() { w.pool.slot(w.user).insist() }

func (s *slot) insist() {
	if last := s.outage.Load(); last != nil {
		now := *last
		now.Retry = time.Time{}
		s.outage.CompareAndSwap(last, &now)
	}
}

// Review brings the workers in line with Place and Limits, after those have changed.
// It stops one that is no longer where its user is placed, or not so confined.
func (p *Pool) Review(ctx context.Context) {
	var reviewing sync.WaitGroup
	for _, s := range p.allSlots() {
		reviewing.Go(func() {
			defer panics.Log()
			s.mu.Lock() // one that is starting goes by the old settings
			defer s.mu.Unlock()
			s.outage.Store(nil)
			w := s.live()
			if w == nil {
				return
			}
			if now := p.Host(w.user); now.Name != w.host.Name || (now.Sandbox == nil) != (w.host.Sandbox == nil) {
				w.log.Info("worker displaced")
				s.stop()
			} else if err := w.restrain(ctx); err != nil {
				w.log.Warn("cannot apply new limits to a worker; they hold from its next start", "err", err)
			}
		})
	}
	reviewing.Wait()
}

// A Census is how the workers stand. Taking one asks none of them.
type Census struct {
	Workers map[string]int          // that run, by the name of their host
	Outages map[string]*Unreachable // at the last try, by user
	Scarce  bool                    // this machine's disk is down to its reserve
}

// Census counts the workers.
func (p *Pool) Census() Census {
	c := Census{map[string]int{}, map[string]*Unreachable{}, p.diskLevel() != disk.Ample}
	p.mu.Lock()
	defer p.mu.Unlock()
	for user, s := range p.slots {
		if w := s.live(); w != nil {
			c.Workers[w.host.Name]++
		} else if outage := s.outage.Load(); outage != nil {
			c.Outages[user] = outage
		}
	}
	return c
}
