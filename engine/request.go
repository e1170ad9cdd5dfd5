package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hearth/engine/event"
	"hearth/engine/loop"
	"hearth/engine/prompt"
	"hearth/engine/provider"
	"hearth/workspace"
	"hearth/workspace/wire"
)

// Request implements [loop.Session].
func (t *turn) Request(ctx context.Context) (request provider.Request, err error) {
	st := t.state()
	if err := t.judge(st); err != nil {
		return request, err
	}
	if err := t.afford(ctx, reserved{}); err != nil {
		return request, err
	}
	if err := t.workspace.Room(ctx); err != nil && !errors.Is(err, workspace.ErrLost) {
		return request, pauseFor(ctx, err)
	}
	now, err := t.observe(ctx)
	if err != nil {
		return request, pauseFor(ctx, err)
	}
	if err := t.adopt(ctx, st, now); err != nil {
		return request, err
	}
	if st = t.state(); st.Sent == nil {
		if st.Upkeep != nil && st.Upkeep.Reason == event.Reload {
			if err := t.reload(ctx, now); err != nil {
				return request, err
			}
		}
		ended := t.endedJobs(ctx, st.Jobs)
		if err := t.persist(func() error { return t.session.tell(now, ended) }); err != nil {
			return request, err
		}
		if err := t.maintain(ctx); err != nil {
			return request, err
		}
	}
	err = t.persist(func() (err error) {
		request, err = t.session.request(t.limits(t.session.state))
		return err
	})
	return request, err
}

// observe returns the facts that the model should know now, but for the mode.
func (t *turn) observe(ctx context.Context) (event.Told, error) {
	args := wire.InstructionArgs{Digest: t.instructions.Digest, Dirs: inspect(t, func(s *session) []string { return s.conversation.Dirs() })}
	found, err := workspace.CallRetrying(ctx, t.workspace, wire.Orient, wire.OrientArgs{Instructions: args, Library: wire.LibraryArgs{Digest: t.shelf.digest}})
	if err != nil {
		return event.Told{}, fmt.Errorf("read the instruction files, skills and memory: %w", err)
	}
	var skipped []string
	if set := found.Instructions; set.Digest != args.Digest {
		t.instructions = set
		for _, reason := range set.Skipped {
			skipped = append(skipped, "instructions skipped: "+reason)
		}
	}
	now := event.Told{Date: t.session.engine.opts.Timing.Now().Format(time.DateOnly), Masks: t.gate.Names()}
	for _, file := range t.instructions.Files {
		now.Instructions = append(now.Instructions, event.Instructions{Path: file.Path, Dir: file.Dir, Text: file.Text})
	}
	if now.Listed, err = t.listed(found.Library); err != nil {
		return now, err
	}
	tools, err := t.listedTools()
	now.Listed = slices.Concat(now.Listed, tools)
	return now, cmp.Or(err, t.notice(skipped...))
}

// endedJobs returns those of some jobs that no longer run. If the worker cannot say, the next step asks again.
func (t *turn) endedJobs(ctx context.Context, ids []string) []wire.Job {
	if len(ids) == 0 {
		return nil
	}
	jobs, _ := workspace.CallRetrying(ctx, t.workspace, wire.Jobs, wire.JobsArgs{IDs: ids})
	return slices.DeleteFunc(jobs[:min(len(jobs), len(ids))], func(j wire.Job) bool { return j.State == wire.JobRunning || !slices.Contains(ids, j.ID) })
}

// tell records what the model must hear before the next request, on the session's goroutine.
func (s *session) tell(now event.Told, ended []wire.Job) error {
	if answered(s.state) {
		return loop.ErrAnswered // the steering that called for a request was withdrawn
	}
	now.Mode = s.state.Mode
	if tail, ok := s.conversation.Tail(s.state, now, ended); ok {
		return s.append(tail)
	}
	return nil
}

// request records the next request, on the session's goroutine. One that never
// got its reply is sent again as it was.
func (s *session) request(limits prompt.Limits) (provider.Request, error) {
	if s.state.Sent == nil {
		next := s.conversation.Next(limits)
		events := []event.Data{next}
		if next.Diverged != "" {
			s.log.Error("undeclared change of a prefix", "cause", next.Diverged)
			events = append(events, event.Notice{Text: fmt.Sprintf("the provider's cache will miss, because the messages are no longer as they were last sent "+
				"(they %s); this is a bug in Hearth, or a damaged log", next.Diverged)})
		}
		if err := s.append(events...); err != nil {
			return provider.Request{}, err
		}
	}
	return s.conversation.Request(s.state.Sent.Messages, s.state.Covered, s.state.Sent.MaxTokens), nil
}
