package engine

import (
	"context"
	"fmt"

	"hearth/engine/event"
)

// An Answer is a person's reply to an approval.
type Answer struct {
	N     int // of the approval; zero means whichever is pending
	Allow bool
	// Always adds the approval's rule to the user's own configuration.
	Always bool
	// Message goes to the model with a denial.
	Message string
}

// Decide answers an approval, and returns it.
func (c Client) Decide(ctx context.Context, id string, a Answer) (asked event.Approval, err error) {
	if len(a.Message) > MaxPromptBytes {
		return asked, fmt.Errorf("the message is over the limit of %d MB", MaxPromptBytes>>20)
	}
	summary, err := c.Session(ctx, id)
	if err != nil {
		return asked, err
	}
	if a.Allow && summary.Pending != nil {
		// An approval must not be spent on a turn that would pause before it ran the call.
		if err := c.Runnable(ctx, summary.Workspace, summary.Model); err != nil {
			return asked, fmt.Errorf("%w; then approve it again", err)
		}
	}
	err = c.engine.with(summary.ID, func(s *session) (err error) {
		if asked, err = s.pending(a.N); err != nil {
			return err
		}
		d := event.Decision{N: asked.N, Allow: a.Allow, Message: a.Message, By: c.user}
		if a.Allow && a.Always {
			if asked.Always == "" {
				return fmt.Errorf("the rule %s asks every time, and no allow rule can overrule it; approve this once instead", asked.Because)
			}
			if err := c.allow(asked.Always); err != nil {
				return err
			}
			d.Rule = asked.Always
		}
		return s.proceed(d)
	})
	return asked, err
}
