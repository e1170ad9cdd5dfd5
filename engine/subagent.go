package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hearth/engine/config"
	"hearth/engine/event"
	"hearth/engine/loop"
	"hearth/engine/permit"
	"hearth/engine/prompt"
	"hearth/engine/state"
	"hearth/engine/tool"
)

const (
	maxDepth = 2
	// A session has so many children at once, and so many in a turn or a round.
	maxChildren, maxDelegations = 8, 64
)

// delegate admits a call that gives a subagent a task.
func (t *turn) delegate(ctx context.Context, call event.Call, task tool.Task) (loop.Step, error) {
	st := t.state()
	refuse := func(format string, args ...any) (loop.Step, error) {
		return refusal(call, "over a limit", fmt.Sprintf("Not run: "+format, args...)), nil
	}
	switch {
	case st.Parentage.Depth >= maxDepth:
		return refuse("subagents nest %d deep, which is the limit. Do this yourself.", maxDepth)
	case st.Delegations >= maxDelegations:
		return refuse("this turn has started %d subagents, which is the limit. Do this yourself.", maxDelegations)
	case len(st.Awaited()) >= maxChildren:
		return refuse("%d subagents are running, which is the limit. Do this yourself, or once one has ended.", maxChildren)
	}
	parentage := descend(st, task.ReadOnly)
	parentage.Denied = slices.Concat(parentage.Denied, task.Denied)
	parentage.FreestMode = parentage.FreestMode.AtMost(task.Mode)
	if len(task.Tools) > 0 {
		parentage.Only = append(slices.Clip(parentage.Only), task.Tools)
	}
	if !parentage.ReadOnly { // what it changes is the turn's to rewind
		if err := t.checkpoint(ctx, st); err != nil {
			return loop.Step{}, err
		}
	}
	p := event.Prompt{Text: task.Prompt, Body: prompt.Assignment(task, parentage.ReadOnly), By: st.User}
	created := childOf(st, parentage)
	start := []event.Event{{Data: created}}
	var err error
	if task.Fork {
		start, err = t.session.engine.offshoot(ctx, st, created)
	} else {
		p.Model, p.Effort, err = t.modelFor(task, st)
	}
	if err != nil {
		return loop.Step{}, pauseFor(ctx, err)
	}
	d := event.Delegated{Role: event.Subagent, Call: call, Background: task.Background}
	if err := t.start(ctx, d, start, p); err != nil {
		return loop.Step{}, err
	}
	return t.Admit(ctx, t.callByID(call.ID))
}

func (t *turn) callByID(id string) state.Call {
	calls := t.state().Calls
	return calls[slices.IndexFunc(calls, func(c state.Call) bool { return c.ID == id })]
}

// descend returns the place of a session's child.
func descend(parent state.State, readOnly bool) event.Parentage {
	p := parent.Parentage
	return event.Parentage{
		Parent: parent.ID, Root: cmp.Or(p.Root, parent.ID), Depth: p.Depth + 1,
		Only: p.Only, ReadOnly: p.ReadOnly || readOnly, Denied: slices.Concat(p.Denied, parent.Denied), FreestMode: p.FreestMode,
	}
}

func childOf(parent state.State, p event.Parentage) event.Created {
	return event.Created{User: parent.User, Workspace: parent.Workspace, Mode: parent.Mode, Parentage: p}
}

// start gives a child its prompt. It is d.Child, or else a new session that begins with some events.
func (t *turn) start(ctx context.Context, d event.Delegated, first []event.Event, p event.Prompt) (err error) {
	e := t.session.engine
	if d.Child == "" {
		if d.Child, err = e.freeID(ctx); err != nil {
			return pauseFor(ctx, err)
		}
		begun := state.New(d.Child)
		for _, ev := range first {
			begun = begun.After(ev)
		}
		d.Turn, d.After = begun.Turn+1, int64(len(first))
	}
	given := false
	return t.persist(func() error { // on a full disk, each part is tried until it is stored, and then no more
		if !given {
			if err := t.session.append(d); err != nil {
				return err
			}
			given = true
		}
		return e.with(d.Child, func(child *session) error {
			if err := child.commit(first...); err != nil {
				return err
			}
			first = nil
			_, err := child.submit(p)
			return err
		})
	})
}

// awaitTask admits a call whose task has been given out.
func (t *turn) awaitTask(ctx context.Context, c state.Call) (loop.Step, error) {
	if !c.Pending() {
		return loop.Step{Result: taskResult(c)}, nil
	}
	// The tasks right after it run beside it. Whatever else they come to, they do again in their turn.
	if calls := t.state().Calls; calls[0].ID == c.ID {
		for _, next := range calls[1:] {
			if next.Name != "task" && next.Name != "skill" {
				break
			}
			if next.Delegated != nil {
				continue
			}
			if _, err := t.Admit(ctx, next); err != nil && (!errors.Is(err, errWaiting) || t.state().Pending != nil) {
				return loop.Step{}, err
			}
		}
	}
	return loop.Step{}, errWaiting
}

func taskResult(c state.Call) event.ToolResult {
	r, child := event.ToolResult{Call: c.Ref(), Outcome: event.Ran}, c.Delegated.Child
	switch {
	case c.Delegated.Background:
		r.Text, r.Brief = "Started as "+child+". Its answer will come in a note; to wait for it, end your message.", "in the background"
	case c.End == nil:
		return interrupted(c.Ref(), "the turn ended while its subagent worked")
	default:
		r.Text, r.Brief, r.Failed = state.Outcome(*c.End), string(c.End.Status), c.End.Status != event.Done
	}
	return r
}

// modelFor chooses a fresh subagent's. A file may name another agent's model, such as
// "haiku": one of the provider's that has that in its name serves, or else the usual one.
func (t *turn) modelFor(task tool.Task, parent state.State) (model, effort string, err error) {
	model = cmp.Or(t.config.SubagentModel, parent.Model)
	if effort, _ = config.ParseEffort(task.Effort); effort == "" && model == parent.Model {
		effort = t.encodedFor().Effort // or the head would not be the cached one
	}
	p, named := t.link.model.Provider, strings.ToLower(task.Model)
	if _, err := t.config.Model(task.Model); err == nil && named != "" {
		return task.Model, effort, nil
	}
	switch i := slices.IndexFunc(p.Models, func(m string) bool { return strings.Contains(m, named) }); {
	case named == "":
	case named == "inherit":
		model = parent.Model
	case i >= 0:
		model = p.Name + "/" + p.Models[i]
	default:
		err = t.notice(fmt.Sprintf("%s asks for the model %.60q, which no provider here has, so it runs on %s", task.Name, task.Model, model))
	}
	return model, effort, err
}

// confines says why a child may not make a call, or returns "".
func (t *turn) confines(p event.Parentage, action tool.Action) string {
	accesses := append(slices.Clone(action.Also), action.Access)
	if p.ReadOnly && (permit.Rules{}).DecideAll(permit.ModePlan, accesses...).Verdict == permit.Deny {
		return "Refused: you are read-only. Use the tools that only read, and say in your answer what should be changed or run."
	}
	if action.Access.Kind == permit.Inert && action.Task == nil {
		return ""
	}
	for _, texts := range p.Only {
		only := parseRules(texts).Within(t.where.Dir, t.where.Home)
		if slices.ContainsFunc(accesses, func(a permit.Access) bool { return !only.Covers(a) }) {
			return "Refused: you may use only " + strings.Join(texts, ", ") + "."
		}
	}
	return ""
}

// parseRules reads allow rules that were checked before they were stored.
func parseRules(texts []string) (rules permit.Rules) {
	for _, text := range texts {
		if rule, err := permit.ParseRule(text); err == nil {
			rules.Allow = append(rules.Allow, rule)
		}
	}
	return rules
}
