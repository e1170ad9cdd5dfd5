package engine

import (
	"context"
	"slices"

	"hearth/engine/event"
	"hearth/engine/state"
)

// Fork makes a session with the conversation that another had before a turn. If
// turn is zero, that is all of it but a turn that is open. The fork has the same
// bytes, and so the same warm cache, and the same workspace as that is now.
func (c Client) Fork(ctx context.Context, id string, turn int) (fork string, err error) {
	from, err := c.reach(ctx, id, forking)
	if err != nil {
		return "", err
	}
	var st state.State
	if err := c.enter(from.ID, forking, func(s *session) error { st = s.state; return nil }); err != nil {
		return "", err
	}
	events, err := c.engine.heritage(ctx, st, turn)
	if err != nil {
		return "", err
	}
	if fork, err = c.engine.freeID(ctx); err != nil {
		return "", err
	}
	return fork, c.create(fork, func(s *session) error { return s.commit(events...) })
}

// heritage returns the first events of a fork.
func (e *Engine) heritage(ctx context.Context, from state.State, turn int) ([]event.Event, error) {
	if turn == 0 && from.Open() {
		turn = from.Turn
	}
	upTo := from.Seq
	timeline, err := e.timeline(ctx, from.ID)
	if err == nil && turn != 0 {
		var start event.Event
		start, err = timeline.Start(turn)
		upTo = start.Seq - 1
	}
	if err != nil {
		return nil, err
	}
	then, err := e.stateAt(ctx, from.ID, upTo)
	if err != nil {
		return nil, err
	}
	// The goal stays behind.
	news := slices.DeleteFunc(slices.Clone(then.News), func(n event.News) bool { return n.Kind == event.NoteHistory || n.Kind == event.NoteGoal })
	if len(timeline.Since(upTo)) > 0 || slices.ContainsFunc(then.News, func(n event.News) bool { return n.Kind == event.NoteHistory }) {
		news = append(news, event.News{Kind: event.NoteHistory, Text: event.FilesMovedOn})
	}
	created := event.Created{User: from.User, Workspace: from.Workspace, Mode: from.Mode, Branch: from.Branch}
	return e.copyThread(ctx, from, upTo, created, event.Forked{Context: then.Context, News: news, Earlier: turn != 0})
}

// offshoot returns the first events of a subagent that starts from its parent's last request, which is cached.
func (e *Engine) offshoot(ctx context.Context, parent state.State, created event.Created) ([]event.Event, error) {
	events, err := e.copyThread(ctx, parent, parent.SentSeq-1, created, event.Forked{Context: parent.Context})
	if err != nil {
		return nil, err
	}
	return append(events, event.Event{Data: event.TurnEnd{Turn: parent.Turn, Status: event.Done}}), nil
}

// copyThread returns created, a session's conversation up to one of its events, and forked, filled in.
// The conversation's events have a Source, so the store refers to them and keeps no copy.
func (e *Engine) copyThread(ctx context.Context, from state.State, upTo int64, created event.Created, forked event.Forked) ([]event.Event, error) {
	events := []event.Event{{Data: created}}
	forked.From, forked.Model, forked.Effort, forked.Used = from.ID, from.NextModel(), from.Effort, from.Used
	for ev, err := range e.thread(ctx, from.ID, upTo) {
		if err != nil {
			return nil, err
		}
		switch d := ev.Data.(type) {
		case event.Usage:
			if d.Tokens != nil && d.Purpose == "" {
				forked.Measured = d.Tokens.Prompt
			}
		case event.Forked:
			forked.Measured = d.Measured
		}
		if ev.Source.Session == "" {
			ev.Source = event.Source{Session: from.ID, Seq: ev.Seq}
		}
		if ev.Data = inherited(ev.Data); ev.Data != nil {
			events = append(events, ev)
		}
	}
	return append(events, event.Event{Data: forked}), nil
}

// inherited returns what a fork gets of an event, or nil. It gets the
// conversation, and not the bill, the guests, the queue, the grants or the jobs.
func inherited(data event.Data) event.Data {
	switch d := data.(type) {
	case event.Prefix, event.Rewrite, event.Request, event.Reply, event.ToolStart, event.Checkpoint:
		return d
	case event.TurnStart:
		d.Prompt = 0
		return d
	case event.Message:
		d.Steering = slices.Clone(d.Steering)
		for i := range d.Steering {
			d.Steering[i].Prompt = 0
		}
		return d
	case event.ToolResult:
		d.Started, d.Ended = nil, nil
		return d
	case event.TurnEnd:
		d.Plan = 0
		return d
	}
	return nil
}
