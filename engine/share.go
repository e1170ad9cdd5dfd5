package engine

import (
	"context"
	"fmt"

	"hearth/engine/event"
)

const maxGuests = 50

// Share lets another user watch a session or, with write, take part in it on
// the owner's bill. For one who is a guest already it changes the level.
func (c Client) Share(ctx context.Context, id, guest string, write bool) error {
	access := event.Read
	if write {
		access = event.Write
	}
	return c.with(ctx, id, sharing, func(s *session) error {
		switch {
		case guest == c.user:
			return fmt.Errorf("session %s is your own; name another user", s.id)
		case !c.engine.opts.Accounts.Active(guest):
			return fmt.Errorf("there is no active user %.40q; whoami tells them their name", guest)
		case s.state.Access(guest) == event.NoAccess && len(s.state.Guests) >= maxGuests:
			return fmt.Errorf("session %s has %d guests, which is the limit; unshare it with one first", s.id, maxGuests)
		}
		if err := s.share(guest, access); err != nil {
			return err
		}
		c.engine.opts.Audit.Info("share", "user", c.user, "session", s.id, "guest", guest, "write", write)
		return nil
	})
}

// Unshare takes a session from a guest at once.
func (c Client) Unshare(ctx context.Context, id, guest string) error {
	return c.with(ctx, id, sharing, func(s *session) error {
		had, ok := s.state.Guests[guest]
		if !ok {
			return fmt.Errorf("session %s is not shared with %.40q; list its guests with `%s share %s`", s.id, guest, SSH, s.id)
		}
		if err := s.share(guest, event.NoAccess); err != nil {
			return err
		}
		c.engine.opts.Audit.Info("unshare", "user", c.user, "session", s.id, "guest", guest, "write", had == event.Write)
		return nil
	})
}

// share sets a guest's access. One who may no longer prompt loses their queued
// prompts in the same append, so that no turn can take one up in between.
func (s *session) share(guest string, access event.Access) error {
	if s.state.Guests[guest] == access {
		return nil
	}
	events := []event.Data{event.Shared{Guest: guest, Access: access}}
	for _, p := range s.state.Queue {
		if p.By == guest && !access.Includes(event.Write) {
			events = append(events, event.Withdrawn{Prompt: p.Seq})
		}
	}
	return s.append(events...)
}
