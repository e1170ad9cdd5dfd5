package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hearth/engine/event"
	"hearth/engine/permit"
	"hearth/engine/state"
	"hearth/workspace"
)

const (
	// MaxPromptBytes bounds one prompt.
	MaxPromptBytes = 1 << 20
	maxKeyBytes    = 256

	// IDs are short enough to type on a phone, and leave out look-alikes.
	idLength   = 6
	idAlphabet = "23456789abcdefghjkmnpqrstuvwxyz"
)

// A Client is one user's handle on the engine. It reaches that user's sessions,
// and those shared with them as far as their owners allow. Where it takes a
// session's ID, any unique prefix serves. A workspace's name always means one of
// the user's own, so that of a shared session must not be passed to it.
type Client struct {
	engine *Engine
	user   string
	// trialKey stands in for any other API key, while one is tried before it is kept.
	trialKey string
}

// Client returns the handle of a user, whom the caller has authenticated.
func (e *Engine) Client(user string) Client { return Client{engine: e, user: user} }

// User returns whose handle this is.
func (c Client) User() string { return c.user }

// Sessions lists the user's sessions and those shared with them, the most recently active first.
// Subagents and planners are left out, since they show in their parents, and so are blank sessions.
func (c Client) Sessions(ctx context.Context) ([]state.Summary, error) {
	all, err := c.allSessions(ctx)
	return slices.DeleteFunc(all, func(s state.Summary) bool { return s.Parent != "" || blank(s) }), err
}

func (c Client) allSessions(ctx context.Context) ([]state.Summary, error) {
	stored, err := c.engine.opts.Store.Sessions(ctx, c.user)
	return c.engine.freshen(stored), err
}

// A Submission is a prompt, and where it goes.
type Submission struct {
	// Session is the session to continue. Without it, one starts in Workspace.
	Session   string
	Workspace string
	// Worktree starts it in a git worktree of Workspace instead, on a branch of its own.
	Worktree bool
	Text     string
	// Steer joins a running turn at its next step, instead of waiting for its end.
	Steer bool
	// Key, if the user has submitted under it before, returns that receipt and does nothing.
	Key  string
	Goal *Goal
	event.Options
}

// A Receipt names a prompt that is safely stored.
type Receipt struct {
	Session string
	Prompt  int64 // the Seq of its event
}

// Submit stores a prompt. The work goes on whatever becomes of ctx.
func (c Client) Submit(ctx context.Context, sub Submission) (r Receipt, err error) {
	switch {
	case strings.TrimSpace(sub.Text) == "":
		return r, errors.New("the prompt is empty")
	case len(sub.Text) > MaxPromptBytes:
		return r, fmt.Errorf("the prompt is over the limit of %d MB; put the text in a file in the workspace and name that", MaxPromptBytes>>20)
	case sub.Goal != nil && sub.Steer:
		return r, errors.New("a goal is a turn of its own, so it cannot steer another")
	case len(sub.Key) > maxKeyBytes:
		return r, fmt.Errorf("the request ID is over the limit of %d bytes", maxKeyBytes)
	}
	// This comes before anything that needs the user's host, or waits behind their other submissions.
	if first, err := c.Receipt(ctx, sub.Key); first.Session != "" || err != nil {
		return first, err
	}
	var created *event.Created
	if r.Session, created, err = c.destination(ctx, sub); err != nil {
		return r, err
	}
	if sub.Key != "" {
		defer c.engine.keyed.lock(c.user)()
		if first, err := c.Receipt(ctx, sub.Key); first.Session != "" || err != nil {
			return first, err
		}
	}
	p := event.Prompt{Text: strings.ToValidUTF8(sub.Text, "\uFFFD"), By: c.user, Steer: sub.Steer, Key: sub.Key, Options: sub.Options}
	if created != nil {
		r.Prompt, err = c.start(ctx, r.Session, *created, p, sub)
		return r, err
	}
	notices, err := c.complete(ctx, &p, sub.Goal, r.Session, nil)
	if err != nil {
		return r, err
	}
	err = c.enter(r.Session, prompting.with(sub.Options), func(s *session) (err error) {
		if s.state.Blocked() && sub.Goal == nil && s.state.Budget.RaisedBy(sub.Options) {
			if err := c.may(s.state.Summary, raising); err != nil {
				return err
			}
		}
		if r.Prompt, err = s.submit(p); err == nil {
			_ = s.notice(notices...) // the prompt is stored, whatever becomes of these
		}
		return err
	})
	return r, err
}

// complete fills in what a prompt gets from its session's workspace: the say of hooks
// and extensions, whose notices it returns, the terms of its goal, and the command that it names.
func (c Client) complete(ctx context.Context, p *event.Prompt, g *Goal, id string, created *event.Created) (notices []string, err error) {
	var s state.Summary
	if created != nil {
		s = state.Summary{ID: id, User: c.user, Workspace: created.Workspace, Mode: created.Mode}
	} else if s, err = c.Session(ctx, id); err != nil {
		return nil, err
	}
	mode, read := cmp.Or(p.Mode, s.Mode), false
	err = c.asOwner(ctx, s, func(owner Client, setup Setup) (err error) {
		read = true
		at, _ := owner.siteOf(id, s.Workspace, setup)
		if g != nil {
			p.Goal, err = g.terms(setup, mode)
		}
		if err == nil {
			notices, err = at.screenPrompt(ctx, p, string(mode), s.Turn == 0 && len(s.Queued) == 0)
		}
		if err == nil {
			err = at.expandPrompt(ctx, p)
		}
		if err == nil && p.Extension != "" && s.Blocked() {
			err = errors.New("the goal waits for an answer, and an extension's command is none; answer it first, or use another session")
		}
		return err
	})
	if !read && g == nil && created == nil && ctx.Err() == nil && c.engine.Client(s.User).mayQueueUnscreened(ctx, s) {
		return nil, nil // the prompt is kept as it is, and its turn waits for the worker
	}
	return notices, err
}

// start makes a session with its first prompt, and returns that prompt's number.
func (c Client) start(ctx context.Context, id string, created event.Created, p event.Prompt, sub Submission) (seq int64, err error) {
	var notices []string
	if sub.Worktree { // first, since that is where its hooks are to run
		if notices, err = c.branchOff(ctx, id, &created); err != nil {
			return 0, err
		}
	}
	more, err := c.complete(ctx, &p, sub.Goal, id, &created)
	if notices = append(notices, more...); err != nil {
		if sub.Worktree {
			_, _ = c.RemoveWorkspace(context.WithoutCancel(ctx), created.Workspace, true) // ws ls shows it, if it stays
		}
		return 0, err
	}
	err = c.create(id, func(s *session) (err error) {
		if seq, err = s.submit(p, created); err == nil {
			_ = s.notice(notices...) // the prompt is stored, whatever becomes of these
		}
		return err
	})
	return seq, err
}

// create has fill write the first events of a new session.
func (c Client) create(id string, fill func(*session) error) error {
	return c.whileActive(func() error {
		return c.engine.with(id, func(s *session) error {
			if s.state.Seq > 0 {
				return errors.New("two new sessions drew the same ID; try again")
			}
			return fill(s)
		})
	})
}

// Receipt returns what the user first submitted under key, or else the zero Receipt. It reads only the database.
func (c Client) Receipt(ctx context.Context, key string) (r Receipt, err error) {
	if key == "" {
		return r, nil
	}
	if r.Session, r.Prompt, err = c.engine.opts.Store.Submission(ctx, c.user, key); r.Session == "" {
		return r, err
	}
	if _, err := c.Session(ctx, r.Session); err != nil { // it may have been unshared since
		return Receipt{}, fmt.Errorf("the request ID has been used before: %w", err)
	}
	return r, nil
}

// destination returns the session for a submission and, if it is new, its first event.
func (c Client) destination(ctx context.Context, sub Submission) (id string, _ *event.Created, err error) {
	if sub.Session != "" {
		summary, err := c.reach(ctx, sub.Session, prompting.with(sub.Options))
		if err == nil {
			err = c.checkOptions(ctx, summary, sub.Options)
		}
		return summary.ID, nil, err
	}
	name := cmp.Or(sub.Workspace, workspace.Main)
	setup, err := c.Setup(ctx, name)
	if err == nil {
		err = c.check(setup, sub.Model, sub.MaxCost)
	}
	if err == nil {
		id, err = c.engine.freeID(ctx)
	}
	if err != nil {
		return "", nil, err
	}
	return id, &event.Created{User: c.user, Workspace: name, Mode: cmp.Or(sub.Mode, setup.Config.Mode)}, nil
}

// checkOptions refuses options that could only pause a session's turn, and a guest's --max-cost above the owner's agent.max_cost.
func (c Client) checkOptions(ctx context.Context, s state.Summary, o event.Options) error {
	if o.Model == "" && o.MaxCost == 0 {
		return nil
	}
	var configured state.Budget
	err := c.asOwner(ctx, s, func(owner Client, setup Setup) error {
		configured.MaxCost = setup.Config.MaxCost
		return owner.check(setup, cmp.Or(o.Model, s.Model), o.MaxCost)
	})
	if err == nil && configured.RaisedBy(o) {
		return c.may(s, raising)
	}
	return err
}

func (e *Engine) freeID(ctx context.Context) (id string, err error) {
	for taken := true; taken && err == nil; {
		id = newID()
		taken, err = e.opts.Store.Exists(ctx, id)
	}
	return id, err
}

func newID() string {
	id := make([]byte, idLength)
	_, _ = rand.Read(id) // it never fails
	for i, b := range id {
		id[i] = idAlphabet[int(b)%len(idAlphabet)]
	}
	return string(id)
}

// Withdraw takes the last prompt out of a session's queue, and returns its text.
// For a guest, that is the last of their own.
func (c Client) Withdraw(ctx context.Context, id string) (text string, err error) {
	err = c.with(ctx, id, withdrawing, func(s *session) (err error) {
		text, err = s.withdraw(c.user)
		return err
	})
	return text, err
}

// SetMode changes a session's permission mode at once.
func (c Client) SetMode(ctx context.Context, id string, mode permit.Mode) error {
	return c.with(ctx, id, configuring, func(s *session) error { return s.append(event.ModeSet{Mode: mode, By: c.user}) })
}

// Stop ends a session's turn, if it has one, and returns once that is stored.
// Queued prompts stay, and move on with the next resume or prompt.
func (c Client) Stop(ctx context.Context, id string) error {
	var ended <-chan struct{}
	err := c.with(ctx, id, stopping, func(s *session) (err error) {
		ended, err = s.stop(c.user)
		return err
	})
	if err != nil {
		return err
	}
	return await(ctx, ended)
}

// await waits for what [session.stop] returned.
func await(ctx context.Context, ended <-chan struct{}) error {
	if ended == nil {
		return nil
	}
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Resume goes on with a turn that was stopped, paused or failed.
func (c Client) Resume(ctx context.Context, id string, o event.Options) error {
	summary, err := c.reach(ctx, id, resuming.with(o))
	if err == nil {
		err = c.checkOptions(ctx, summary, o)
	}
	if err != nil {
		return err
	}
	if o == (event.Options{}) {
		if stranded, err := c.hurry(ctx, summary.ID, summary.User); stranded || err != nil {
			return err
		}
	}
	return c.enter(summary.ID, resuming.with(o), func(s *session) error {
		if s.state.Budget.RaisedBy(o) {
			if err := c.may(s.state.Summary, raising); err != nil {
				return err
			}
		}
		return s.resume(c.user, o)
	})
}
