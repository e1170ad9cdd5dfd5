package engine

import (
	"context"
	"errors"
	"time"

	"hearth/engine/state"
)

const (
	sweepEvery = time.Hour
	// maxRetentionDays keeps the arithmetic in range, and is as good as for ever.
	maxRetentionDays = 100_000
)

// retain sweeps now and then, until the engine closes.
func (e *Engine) retain() {
	for {
		if err := e.sweep(e.ctx); err != nil && e.ctx.Err() == nil {
			e.opts.Log.Warn("cannot remove every session that is past server.retention_days", "err", err)
		}
		if err := e.opts.Store.ExpireOldCopies(e.opts.Timing.Now()); err != nil {
			e.opts.Log.Warn("an old copy of the database stays", "err", err)
		}
		select {
		case <-time.After(sweepEvery):
		case <-e.ctx.Done():
			return
		}
	}
}

// sweep removes the sessions that have had no event for server.retention_days.
// Like rm it touches no file, so whatever is in a worktree stays.
func (e *Engine) sweep(ctx context.Context) error {
	days := min(e.server.Load().RetentionDays, maxRetentionDays)
	if days == 0 {
		return nil
	}
	cutoff := e.opts.Timing.Now().AddDate(0, 0, -days)
	families, err := e.opts.Store.Dormant(ctx, cutoff)
	removed := 0
	for _, family := range families {
		gone, failed := e.expire(ctx, family)
		if err = errors.Join(err, failed); ctx.Err() != nil {
			break
		}
		if gone {
			removed++
		}
	}
	if removed == 0 {
		return err
	}
	e.opts.Log.Info("removed old sessions", "sessions", removed, "retention_days", days)
	return errors.Join(err, e.opts.Store.Scrub(ctx))
}

// expire removes a session, which is the first of family, with its subagents,
// unless any has changed since it was listed or is in view.
func (e *Engine) expire(ctx context.Context, family []state.Summary) (gone bool, _ error) {
	root := family[0]
	// All that could wake a child passes through this goroutine first.
	err := e.visit(root.ID, func(s *session) error {
		if s.turn != nil {
			return nil
		}
		for _, listed := range family {
			now, err := e.opts.Store.Matching(ctx, listed.User, listed.ID)
			if err != nil || len(now) == 0 || now[0].Seq != listed.Seq || e.inView(listed.ID) {
				return err
			}
		}
		// The children go first, since after a crash only their root would lead the next sweep to them.
		for _, child := range family[1:] {
			if err := e.visit(child.ID, func(c *session) error { return c.delete(ctx) }); err != nil {
				return err
			}
		}
		if err := s.delete(ctx); err != nil {
			return err
		}
		gone = true
		s.relist(root) // its log was not read, so delete cannot tell who had it
		e.opts.Audit.Info("session removed", "user", root.User, "session", root.ID, "workspace", root.Workspace, "cause", "retention")
		return nil
	})
	return gone, err
}

// inView reports whether a session has a viewer.
func (e *Engine) inView(id string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	own := 0
	if e.loaded[id] != nil {
		own = 1
	}
	return e.feeds[id] != nil && e.feeds[id].holders > own
}
