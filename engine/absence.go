package engine

import (
	"context"
	"io"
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
	h, err := c.engine.history(ctx, s.ID)
	if err != nil {
		return a, err
	}
	spans := h.spans
	for len(spans) > 0 && spans[0].end != 0 && spans[0].end <= mark.Seq {
		spans = spans[1:]
	}
	a.Files, err = readDiff(history.Limits{Files: maxPatchFiles}, func(to io.Writer) error {
		return c.engine.patch(ctx, s, spans, to)
	})
	return a, err
}
