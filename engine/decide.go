package engine

import (
	"context"
	"fmt"
	"strings"

	"hearth/engine/event"
)

// maxAudited bounds the subject of a call in the audit log.
const maxAudited = 200

// An Answer is a person's reply to an approval.
type Answer struct {
	N     int // of the approval; zero means whichever is pending
	Allow bool
	// Always adds the approval's rule to the user's own configuration. A guest cannot.
	Always bool
	// Message goes to the model with a denial.
	Message string
}

// Decide answers an approval, and returns it.
func (c Client) Decide(ctx context.Context, id string, a Answer) (asked event.Approval, err error) {
	if len(a.Message) > MaxPromptBytes {
		return asked, fmt.Errorf("the message is over the limit of %d MB", MaxPromptBytes>>20)
	}
	act := answering
	if a.Allow && a.Always {
		act = allowing
	}
	summary, err := c.reach(ctx, id, act)
	if err != nil {
		return asked, err
	}
	if a.Allow && summary.Pending != nil {
		// An approval must not be spent on a turn that would pause before it ran the call.
		err := c.asOwner(ctx, summary, func(owner Client, s Setup) error {
			_, _, err := owner.reachable(s, summary.Model)
			return err
		})
		if err != nil {
			return asked, fmt.Errorf("%w; then approve it again", err)
		}
	}
	err = c.enter(summary.ID, act, func(s *session) (err error) {
		if asked, err = s.pending(a.N); err != nil {
			return err
		}
		d := event.Decision{N: asked.N, Allow: a.Allow, Message: a.Message, By: c.user}
		if act == allowing {
			if asked.Always == "" {
				return fmt.Errorf("the rule %s asks every time, and no allow rule can overrule it; approve this once instead", asked.Because)
			}
			if err := c.allow(asked.Always); err != nil {
				return err
			}
			d.Rule = asked.Always
		}
		if err := s.proceed(d); err != nil {
			return err
		}
		subject := asked.Call.Subject
		c.engine.opts.Audit.Info("approval", "user", c.user, "owner", s.state.User, "session", s.id, "n", asked.N, "tool", asked.Call.Tool,
			"subject", strings.ToValidUTF8(subject[:min(len(subject), maxAudited)], ""), "allowed", d.Allow, "always", d.Rule != "")
		return nil
	})
	return asked, err
}
