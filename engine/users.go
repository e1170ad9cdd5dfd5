package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"hearth/engine/event"
	"hearth/engine/state"
)

// purged is the name in the ledger of all users who were removed without an archive.
const purged = "(removed)"

// StopUser ends every open turn in a user's own sessions, and returns once that is stored.
func (e *Engine) StopUser(ctx context.Context, user, by string) (stopped int, err error) {
	sessions, err := e.settled(ctx, user)
	if err != nil {
		return 0, err
	}
	defer e.stopPrograms(func(at place) bool { return at.user == user })
	// The back of the line goes first, so that no turn starts in a slot that this frees.
	slices.SortFunc(sessions, func(a, b state.Summary) int { return b.Held.Compare(a.Held) })
	var stopping []<-chan struct{}
	for _, summary := range sessions {
		if summary.User != user || !summary.Open() && summary.Upkeep == nil {
			continue
		}
		// One session that cannot be stopped is no reason to leave the others running.
		err = errors.Join(err, e.with(summary.ID, func(s *session) error {
			open := s.state.Open() || s.turn != nil
			ended, err := s.stop(by)
			if open && err == nil {
				stopped, stopping = stopped+1, append(stopping, ended)
			}
			return err
		}))
	}
	for _, ended := range stopping {
		if cause := await(ctx, ended); cause != nil {
			return stopped, errors.Join(err, cause)
		}
	}
	return stopped, err
}

// settled lists a user's sessions, shared ones included, with no input half
// way. If the account is disabled, the list can then only shrink.
func (e *Engine) settled(ctx context.Context, user string) ([]state.Summary, error) {
	if err := e.writes.wait(ctx); err != nil {
		return nil, err
	}
	return e.opts.Store.Sessions(ctx, user)
}

// Forget leaves nothing for a later user of the same name. It stops the turns
// of a disabled user, ends the shares by and to them, and drops their trust and
// request keys. Their sessions and their part of the ledger pass to
// archiveName; without one, the sessions are deleted. It can be repeated.
func (e *Engine) Forget(ctx context.Context, user, archiveName string) error {
	heir := cmp.Or(archiveName, purged)
	switch {
	case e.opts.Accounts.Active(user):
		return fmt.Errorf("the account of %s is still active; disable it first", user)
	case heir == user || e.opts.Accounts.Active(heir):
		return fmt.Errorf("the sessions of %s cannot be archived as %s, which is a user's name", user, heir)
	}
	if _, err := e.StopUser(ctx, user, "an admin"); err != nil {
		return fmt.Errorf("stop the turns of %s: %w", user, err)
	}
	sessions, err := e.settled(ctx, user)
	if err != nil {
		return err
	}
	for _, summary := range sessions {
		if summary.User == user {
			err = e.visit(summary.ID, func(s *session) error { return s.dispose(ctx, user, archiveName) })
		} else {
			err = e.with(summary.ID, func(s *session) error { return s.share(user, event.NoAccess) })
		}
		if err != nil {
			return fmt.Errorf("take session %s from %s: %w", summary.ID, user, err)
		}
	}
	return e.opts.Store.Forget(ctx, user, heir)
}

// dispose archives or deletes a session. It works from the summary alone, so a
// long or damaged log does not keep a user from being removed.
func (s *session) dispose(ctx context.Context, user, archiveName string) error {
	db := s.engine.opts.Store
	found, err := db.Matching(ctx, user, s.id)
	switch {
	case len(found) == 0:
		return err
	case s.turn != nil:
		return errors.New("its turn has yet to end; try again")
	}
	next := state.New(s.id)
	if archiveName == "" {
		err = db.Delete(ctx, s.id)
	} else {
		e := event.Event{Seq: found[0].Seq + 1, Time: s.now(), Data: event.Archived{User: archiveName}}
		next = state.State{Summary: found[0]}.After(e)
		err = db.Append(ctx, next.Summary, []event.Event{e})
	}
	if err != nil {
		return err
	}
	// Whoever comes next reads the log afresh, and finds that it is not theirs.
	s.loaded = false
	s.feed.publish(frame{summary: next.Summary})
	return nil
}
