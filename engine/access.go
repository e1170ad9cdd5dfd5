package engine

import (
	"context"
	"fmt"
	"strings"

	"hearth/engine/event"
	"hearth/engine/state"
)

// An act is something that a person does to a session. Every method of Client
// that takes a session's ID names its act, and [Client.may] alone judges it.
type act struct {
	needs event.Access
	verb  string // completes "you cannot …"
}

var (
	watching    = act{event.Read, "watch it"}
	compacting  = act{event.Write, "compact it"}
	reloading   = act{event.Owner, "reload it"}
	prompting   = act{event.Write, "prompt"}
	withdrawing = act{event.Write, "take a prompt back"}
	stopping    = act{event.Write, "stop a turn"}
	resuming    = act{event.Write, "resume a turn"}
	answering   = act{event.Write, "answer an approval"}
	allowing    = act{event.Owner, "approve for more than once"}
	configuring = act{event.Owner, "change the mode or the model"}
	raising     = act{event.Owner, "raise a turn's --max-cost or --timeout"}
	accepting   = act{event.Owner, "accept a plan, which changes the mode"}
	comparing   = act{event.Write, "see the changes to its files"}
	rewinding   = act{event.Owner, "rewind it"}
	executing   = act{event.Owner, "run a command of your own in it"}
	forking     = act{event.Owner, "fork it"}
	sharing     = act{event.Owner, "change who has it"}
)

// with returns the act that a becomes when it carries options.
func (a act) with(o event.Options) act {
	if o.Mode != "" || o.Model != "" || o.Effort != "" {
		return configuring
	}
	return a
}

// noSession is the same for a session that is someone else's as for one that does not exist.
func noSession(id string) error {
	return fmt.Errorf("you have no session %q; list yours with `%s sessions`", id, SSH)
}

// may reports why the user cannot do something to a session.
func (c Client) may(s state.Summary, a act) error {
	access, accounts := s.Access(c.user), c.engine.opts.Accounts
	switch {
	case access == event.NoAccess:
		return noSession(s.ID)
	case !access.Includes(a.needs) && a.needs == event.Owner:
		return fmt.Errorf("session %s is %s's, so you cannot %s; ask them to", s.ID, s.User, a.verb)
	case !access.Includes(a.needs):
		return fmt.Errorf("session %s is read-only for you, so you cannot %s; %s can share it with --write", s.ID, a.verb, s.User)
	case !accounts.Active(c.user):
		return disabled(c.user)
	case access != event.Owner && !accounts.Active(s.User):
		return disabled(s.User)
	}
	return forChildren(s, a)
}

func disabled(user string) error {
	return fmt.Errorf("the account of %s is disabled, so nothing runs in its sessions; an admin can enable it", user)
}

// Session returns the summary of a session that the user owns or is a guest of.
func (c Client) Session(ctx context.Context, id string) (state.Summary, error) {
	found, err := c.engine.opts.Store.Matching(ctx, c.user, strings.ToLower(id))
	switch {
	case err != nil:
		return state.Summary{}, err
	case len(found) == 0 || id == "":
		return state.Summary{}, noSession(id)
	case len(found) > 1:
		return state.Summary{}, fmt.Errorf("%q could be %s or %s; give more of the ID", id, found[0].ID, found[1].ID)
	}
	return c.engine.freshen(found)[0], nil
}

// reach returns the summary of a session that the user may do something to.
func (c Client) reach(ctx context.Context, id string, a act) (state.Summary, error) {
	summary, err := c.Session(ctx, id)
	if err == nil {
		err = c.may(summary, a)
	}
	return summary, err
}

// with does something to a session, on its goroutine.
func (c Client) with(ctx context.Context, id string, a act, f func(*session) error) error {
	summary, err := c.reach(ctx, id, a)
	if err != nil {
		return err
	}
	return c.enter(summary.ID, a, f)
}

// enter is with, for a whole ID. It judges the act again where shares change,
// on the session's goroutine, so nothing slips in behind an unshare.
// Unless the act only watches or stops, it waits for a rewind that is under way.
func (c Client) enter(id string, a act, f func(*session) error) error {
	for {
		var rewinding <-chan struct{}
		err := c.engine.with(id, func(s *session) error {
			defer c.engine.writes.begin()() // only now: the session may have been busy
			if err := c.may(s.state.Summary, a); err != nil {
				return err
			}
			if s.rewinding != nil && a != watching && a != stopping {
				rewinding = s.rewinding
				return nil
			}
			return f(s)
		})
		if rewinding == nil {
			return err
		}
		<-rewinding
	}
}

// whileActive makes a write, unless the user is being removed. The write must not wait for a busy session.
func (c Client) whileActive(write func() error) error {
	defer c.engine.writes.begin()()
	if !c.engine.opts.Accounts.Active(c.user) {
		return disabled(c.user)
	}
	return write()
}

// asOwner runs a check of a session's settings, which are its owner's. A guest
// learns only that it failed: the reason may quote the owner's files.
func (c Client) asOwner(ctx context.Context, s state.Summary, check func(Client, Setup) error) error {
	owner := c.engine.Client(s.User)
	setup, err := owner.Setup(ctx, s.Workspace)
	if err == nil {
		err = check(owner, setup)
	}
	if err != nil && c != owner && ctx.Err() == nil {
		return fmt.Errorf("session %s cannot go on that way under the settings and limits of %s; ask them to look", s.ID, s.User)
	}
	return err
}
