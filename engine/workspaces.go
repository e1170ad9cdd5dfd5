package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hearth/engine/state"
	"hearth/workspace"
	"hearth/workspace/wire"
)

// Workspace returns one of the user's workspaces.
func (c Client) Workspace(name string) workspace.Workspace {
	return c.engine.opts.Workers.Workspace(c.user, name)
}

// Machine returns the handle for what concerns none of the user's workspaces in particular.
func (c Client) Machine() workspace.Workspace { return c.engine.opts.Workers.Machine(c.user) }

// Workspaces lists the user's workspaces by name.
func (c Client) Workspaces(ctx context.Context) ([]wire.Workspace, error) {
	return workspace.CallRetrying(ctx, c.Machine(), wire.Workspaces, wire.None{})
}

// Pick returns the workspace that an SSH login name picks, or "" if the user has none by that name.
func (c Client) Pick(ctx context.Context, login string) (string, error) {
	all, err := c.Workspaces(ctx)
	if !slices.ContainsFunc(all, func(w wire.Workspace) bool { return w.Name == login }) {
		return "", err
	}
	return login, nil
}

// SessionsIn lists the user's own sessions, by workspace.
func (c Client) SessionsIn(ctx context.Context) (map[string][]state.Summary, error) {
	all, err := c.Sessions(ctx)
	in := map[string][]state.Summary{}
	for _, s := range all {
		if s.User == c.user {
			in[s.Workspace] = append(in[s.Workspace], s)
		}
	}
	return in, err
}

// RemoveWorkspace deletes a workspace, unless that would lose work or end some.
// With force it stops whatever runs there. Its files are saved in a checkpoint first, and sessions keep their logs.
func (c Client) RemoveWorkspace(ctx context.Context, name string, force bool) (removal wire.Removal, err error) {
	if name == workspace.Main {
		return removal, errors.New("every user has the workspace main, so it cannot be removed; empty it with sh")
	}
	sessions, err := c.SessionsIn(ctx)
	if err != nil {
		return removal, err
	}
	open := slices.DeleteFunc(sessions[name], func(s state.Summary) bool { return !s.Open() })
	if !force {
		if err := c.dispensable(ctx, name, open); err != nil {
			return removal, err
		}
	}
	for _, s := range open {
		if err := c.Stop(ctx, s.ID); err != nil {
			return removal, err
		}
	}
	c.engine.stopPrograms(func(at place) bool { return at == place{c.user, name} })
	removal, err = workspace.CallSlow(ctx, c.Machine(), wire.Remove, wire.RemoveArgs{Name: name, Force: force})
	if err == nil && removal.Problem != "" && !force {
		err = keptBecause(name, "files that cannot be saved first: "+removal.Problem)
	}
	return removal, err
}

func (c Client) dispensable(ctx context.Context, name string, open []state.Summary) error {
	appraisal, err := workspace.CallRetrying(ctx, c.Machine(), wire.Appraise, wire.NameArgs{Name: name})
	for _, s := range open {
		appraisal.Reasons = append(appraisal.Reasons, fmt.Sprintf("the session %s, which is %s", s.ID, s.Phase))
	}
	if err != nil || len(appraisal.Reasons) == 0 {
		return err
	}
	return keptBecause(name, appraisal.Reasons...)
}

func keptBecause(name string, reasons ...string) error {
	return fmt.Errorf("the workspace %s is kept, because it has:\n  %s\nremove it all the same with `%s ws rm %s --force`",
		name, strings.Join(reasons, "\n  "), SSH, name)
}
