package engine

import (
	"context"
	"time"

	"hearth/engine/event"
	"hearth/engine/history"
)

// An Absence is what a session has done since a user last had it open.
type Absence struct {
	Since time.Time
	// Spent has the requests and their cost. The other figures are zero.
	Spent event.Totals
	// Files are those that it has changed, as far as the user may know.
	Files history.Diff
}

// Away reports on the user's absence from a session. They must not have left it again since they came back.
func (c Client) Away(ctx context.Context, id string) (a Absence, _ error) {
	s, err := c.reach(ctx, id, watching)
	if err != nil {
		return a, err
	}
	mark, err := c.engine.opts.Store.Bookmark(ctx, s.ID, c.user)
	if a.Since = mark.Time; mark.Seq == 0 {
		a.Since = s.Created
	}
	a.Spent = event.Totals{Requests: s.Spent.Requests - mark.Spent.Requests, Unpriced: s.Spent.Unpriced - mark.Spent.Unpriced, Estimated: s.Spent.Estimated - mark.Spent.Estimated}
	a.Spent.Cost = event.Money{Amount: s.Spent.Cost.Amount - mark.Spent.Cost.Amount, Currency: s.Spent.Cost.Currency}
	if err != nil || a.Spent.Requests == 0 || !s.Access(c.user).Includes(comparing.needs) {
		return a, err
	}
	timeline, err := c.engine.timeline(ctx, s.ID)
	if err != nil {
		return a, err
	}
	a.Files, err = c.engine.filesOf(s).Diff(ctx, timeline.OpenAfter(mark.Seq), history.Limits{Files: maxPatchFiles})
	return a, err
}
