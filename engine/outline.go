package engine

import (
	"cmp"
	"context"
	"slices"

	"hearth/engine/event"
	"hearth/engine/prompt"
)

// A Composition is what fills a session's window. The total is the provider's, and its parts are estimates.
type Composition struct {
	Tokens, Window int
	Shares         []prompt.Share // the largest first
}

// Composition weighs a session's conversation.
func (c Client) Composition(ctx context.Context, id string) (r Composition, err error) {
	err = c.with(ctx, id, watching, func(s *session) error {
		r = Composition{s.conversation.Tokens(), s.state.Window, s.conversation.Shares()}
		return nil
	})
	slices.SortStableFunc(r.Shares, func(a, b prompt.Share) int { return cmp.Compare(b.Tokens, a.Tokens) })
	return r, err
}

// Turns returns the starts of the turns that a session can be rewound to, in order.
func (c Client) Turns(ctx context.Context, id string) ([]event.TurnStart, error) {
	s, err := c.reach(ctx, id, watching)
	if err != nil {
		return nil, err
	}
	timeline, err := c.engine.timeline(ctx, s.ID)
	return timeline.Turns(), err
}

// Subagents returns each time that a session has given work to one or to its planner, in order.
func (c Client) Subagents(ctx context.Context, id string) (all []event.Delegated, _ error) {
	s, err := c.reach(ctx, id, watching)
	if err != nil {
		return nil, err
	}
	for e, err := range c.engine.opts.Store.Some(ctx, s.ID, event.Delegated{}) {
		if err != nil {
			return nil, err
		}
		all = append(all, e.Data.(event.Delegated))
	}
	return all, nil
}
