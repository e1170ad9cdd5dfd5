package engine

import (
	"context"
	"fmt"
	"time"

	"hearth/engine/event"
	"hearth/engine/state"
	"hearth/workspace"
)

// runThroughOutages runs the turn, and again whenever its host is back. A run
// keeps no state, so that is the same as going on after a restart.
func (t *turn) runThroughOutages(ctx context.Context) error {
	for {
		err := t.run(ctx)
		lost := workspace.Outage(err)
		if lost == nil || t.chore {
			return err
		}
		if err := t.awaitHost(ctx, lost); err != nil {
			return err
		}
	}
}

// hostLost returns an error only if the user's host cannot be reached. Other faults are for whatever comes next to meet.
func (t *turn) hostLost(ctx context.Context) error {
	if err := t.workspace.Reach(ctx); workspace.Outage(err) != nil {
		return err
	}
	return nil
}

// awaitHost shows the session as paused until its host is back. The turn is
// Held meanwhile, so that its --timeout does not run.
func (t *turn) awaitHost(ctx context.Context, lost *workspace.Unreachable) error {
	e, st := t.session.engine, t.state()
	shownIn := []*session{t.session}
	if st.Root != "" { // that is the session that people watch
		top, err := e.acquire(st.Root)
		if err != nil {
			return err
		}
		defer e.release(top)
		shownIn = append(shownIn, top)
	}
	show := func(why error) {
		for _, s := range shownIn {
			_ = s.do(func() error { return s.strand(st.ID, why) }) // if its log cannot be read, that is what it shows
		}
	}
	defer show(nil)
	show(stranding(lost))
	if err := t.Record(event.Held{Since: t.ticket.taken}, event.Notice{Text: stranding(lost).Error()}); err != nil {
		return err
	}
	name := lost.Host
	for {
		select {
		case <-time.After(time.Until(lost.Retry)):
		case <-t.nudged:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if lost = workspace.Outage(t.hostLost(ctx)); lost == nil {
			break
		}
		show(stranding(lost))
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return t.Record(event.Released{}, event.Notice{Text: "the turn goes on, after waiting for the host " + name})
}

func stranding(lost *workspace.Unreachable) error {
	return fmt.Errorf("%w; the turn goes on by itself when the host is back", lost)
}

// strand records why a turn of this session's, or of a child's, waits for its host, or with nil that it no longer does.
func (s *session) strand(id string, why error) error {
	if err := s.load(); err != nil {
		return err
	}
	if why == nil {
		delete(s.stranded, id)
	} else {
		s.stranded[id] = why
	}
	s.publish()
	s.relist(s.state.Summary)
	return nil
}

// obstacle returns why the running turn can go no further for now, if that is so.
func (s *session) obstacle() error {
	if s.stalled == nil && s.state.State() == state.Running {
		for _, why := range s.stranded { // they share one host
			return why
		}
	}
	return s.stalled
}

// hurry is a resume of a session that waits for its host: that is tried at once.
func (c Client) hurry(ctx context.Context, id, owner string) (stranded bool, err error) {
	var nudge func()
	err = c.engine.with(id, func(s *session) error {
		if stranded = len(s.stranded) > 0; s.turn != nil {
			nudge = s.turn.nudge
		}
		return nil
	})
	if !stranded {
		return false, err
	}
	machine := c.engine.opts.Workers.Machine(owner)
	machine.Insist()
	if err := machine.Reach(ctx); err != nil {
		return true, err
	}
	if nudge != nil {
		nudge()
	}
	// Whoever resumed is about to look, and must not see the pause that is ending.
	return true, c.engine.with(id, func(s *session) error {
		clear(s.stranded)
		return s.strand(id, nil)
	})
}
