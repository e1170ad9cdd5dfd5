package engine

import (
	"context"
	"errors"
	"fmt"

	"hearth/engine/event"
	"hearth/engine/state"
)

// maxRemoveStops bounds the turns that a forced removal stops, since a prompt may slip in after each.
const maxRemoveStops = 5

var removing = act{event.Owner, "remove it"}

// Remove deletes a session for good. What it cost stays in the ledger, and no
// file is touched. A session whose turn is open is refused or, with force, stopped.
func (c Client) Remove(ctx context.Context, id string, force bool) error {
	summary, err := c.reach(ctx, id, removing)
	if err != nil {
		return err
	}
	for range maxRemoveStops {
		ending, err := c.tryRemove(ctx, summary.ID, force)
		if err != nil {
			return err
		}
		if ending == nil {
			c.engine.opts.Audit.Info("session removed", "user", c.user, "session", summary.ID, "workspace", summary.Workspace, "forced", force)
			return errors.Join(c.removeChildren(ctx, summary.ID), c.engine.scrub(summary.ID))
		}
		if err := await(ctx, ending); err != nil {
			return err
		}
	}
	return fmt.Errorf("session %s started a new turn each of the %d times that it was stopped; end what is prompting it, and try again", summary.ID, maxRemoveStops)
}

// tryRemove deletes a session, or else stops its turn and returns what to wait
// on. It works from the summary alone, so that a damaged log can be removed.
func (c Client) tryRemove(ctx context.Context, id string, force bool) (ending <-chan struct{}, err error) {
	err = c.engine.visit(id, func(s *session) error {
		return c.whileActive(func() error {
			summary, err := c.reach(ctx, id, removing) // again, now that it cannot change
			switch {
			case err != nil:
				return err
			case (summary.Open() || s.turn != nil) && !force:
				return fmt.Errorf("session %s is %s, so it is kept; stop it and remove it with `%s rm %s --force`", id, busy(summary), SSH, id)
			case s.turn != nil:
				ending = s.turn.done
				_, err = s.stop(c.user)
				return err
			}
			return s.delete(ctx)
		})
	})
	return ending, err
}

// removeChildren deletes the logs of a removed session's subagents and planners.
func (c Client) removeChildren(ctx context.Context, root string) error {
	ctx = context.WithoutCancel(ctx) // nothing would lead to them again
	all, err := c.allSessions(ctx)
	for _, child := range all {
		if child.Root != root {
			continue
		}
		_ = c.engine.stopFamily(ctx, child.ID, c.user) // one with a damaged log has no turn
		err = errors.Join(err, c.engine.visit(child.ID, func(s *session) error { return s.delete(ctx) }))
	}
	return err
}

func (s *session) delete(ctx context.Context) error {
	if s.rewinding != nil {
		return fmt.Errorf("session %s is being rewound, so it is kept; try again when that has ended", s.id)
	}
	if err := s.engine.opts.Store.Delete(ctx, s.id); err != nil {
		return fmt.Errorf("remove session %s: %w", s.id, err)
	}
	s.relist(s.state.Summary)
	// Whoever comes next finds an empty log, which is nobody's, and the store takes no event for it.
	s.loaded, s.state = false, state.New(s.id)
	s.feed.publish(frame{removed: true})
	return nil
}

// scrub goes on if the client leaves, since they could not ask for it again.
func (e *Engine) scrub(id string) error {
	if err := e.opts.Store.Scrub(e.ctx); err != nil {
		// Not wrapped: even at a shutdown, there is nothing to try again.
		return fmt.Errorf("session %s is removed, but traces of its text may stay in the database's files until the next removal: %s", id, err.Error())
	}
	return nil
}
