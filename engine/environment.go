package engine

import (
	"context"
	"fmt"
	"slices"

	"hearth/engine/config"
	"hearth/workspace"
)

// environment returns what cfg adds to the environment of the user's commands,
// and a warning for each part that it must leave out.
func (c Client) environment(cfg *config.Config) (env config.Environment, warnings []string) {
	env, err := cfg.Environment(func(name string) (string, error) { return c.engine.opts.Secrets.Secret(c.user, name) })
	if err != nil {
		warnings = append(warnings, "[env] is left out, because of: "+err.Error())
	}
	for _, name := range env.Missing {
		warnings = append(warnings, fmt.Sprintf("[env] needs the secret %s, which you have not set; add it with `%s -t secret set %s`", name, SSH, name))
	}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if cfg.Git.Name != "" {
			env.Variables = append(env.Variables, role+"_NAME="+cfg.Git.Name)
		}
		if cfg.Git.Email != "" {
			env.Variables = append(env.Variables, role+"_EMAIL="+cfg.Git.Email)
		}
	}
	return env, warnings
}

// Equipped returns a workspace, or the machine if name is empty, for a person's
// own commands, which get [env] and [git]. A broken file gives only a warning:
// these are the commands that can mend it.
func (c Client) Equipped(ctx context.Context, name string) (workspace.Workspace, []string) {
	cfg, err := c.configOf(ctx, name)
	if err != nil {
		return c.Workspace(name), []string{"[env] and [git] are left out, because of: " + err.Error()}
	}
	env, warnings := c.environment(cfg)
	return c.Workspace(name).With(env.Variables...), warnings
}

// configOf returns the settings that hold in a workspace, or outside all if name is empty.
func (c Client) configOf(ctx context.Context, name string) (*config.Config, error) {
	if name != "" {
		if setup, err := c.Setup(ctx, name); err == nil { // otherwise the project is as good as untrusted
			return setup.Config, nil
		}
	}
	layers, err := c.layers()
	if err != nil {
		return nil, err
	}
	return layers.Merge(), nil
}

// equip takes up the settings, rules and variables of a setup.
func (t *turn) equip(setup Setup) error {
	root, err := t.root()
	if err != nil {
		return err
	}
	st := t.state()
	if err := t.holdGuards(st, setup); err != nil {
		return err
	}
	setup.Config.Rules.Deny = append(setup.Config.Rules.Deny, skillDenials(st, setup.where)...)
	var warnings []string
	before := t.gate
	t.site, warnings = t.client.siteOf(st.ID, st.Workspace, setup, t.maskNames()...)
	t.workspace = t.workspace.As(t.author)
	if !t.gate.Equal(before) {
		t.adoptGate()
	}
	t.rules = setup.Config.Rules
	t.rules.Allow = slices.Concat(t.rules.Allow, parseRules(slices.Concat(st.Allowed, root.Allowed)).Within(setup.where.Dir, setup.where.Home).Allow)
	if root.Mode.AtMost(t.config.FreestMode) != root.Mode {
		warnings = append(warnings, "your settings forbid auto mode, so commands ask as they do in edit mode")
	}
	return t.notice(warnings...)
}
