package engine

import (
	"context"
	"fmt"
	"slices"

	"hearth/engine/config"
	"hearth/engine/event"
	"hearth/engine/hook"
	"hearth/engine/intercept"
	"hearth/engine/permit"
	"hearth/engine/state"
	"hearth/workspace/wire"
)

// holdGuards pauses a turn that has lost a guard while it worked. The agent can write the files that
// hold them, and any change to such a file ends the trust in its hooks.
func (t *turn) holdGuards(st state.State, setup Setup) error {
	var now []event.Guard
	for _, g := range setup.Config.FileGuards() {
		now = append(now, event.Guard(g))
	}
	if t.chore || slices.Equal(now, st.Guards) {
		return nil
	}
	for _, g := range st.Guards {
		if slices.ContainsFunc(now, func(other event.Guard) bool { return other.What == g.What }) {
			continue
		}
		lost := fmt.Sprintf("%s of %s no longer holds, since the settings have changed", g.What, g.File)
		if st.GuardsBind {
			return paused("%s; put them back, or review them with `%s trust -w %s`, and then resume", lost, SSH,
				st.Workspace)
		}
		if err := t.notice(lost); err != nil {
			return err
		}
		break
	}
	return t.Record(event.Guarded{Guards: now})
}

// halted pauses a turn that a hook has told to stop.
func halted(st state.State) error {
	if st.Halt != "" {
		return paused("%s", st.Halt)
	}
	return nil
}

// skillDenials returns the deny rules of the skills and profiles that a turn works under.
func skillDenials(st state.State, where wire.Surroundings) []permit.Rule {
	var rules permit.Rules
	for _, text := range slices.Concat(st.Parentage.Denied, st.Denied) {
		if rule, err := permit.ClaudeProject.ParseGuard(text); err == nil { // it was checked before it was stored
			rules.Deny = append(rules.Deny, rule)
		}
	}
	return rules.Within(where.Dir, where.Home).Deny
}

// workingMode returns the mode of a session's root, or a stricter one if its settings or its profile demand that.
func (t *turn) workingMode(root, st state.State) permit.Mode {
	return root.Mode.AtMost(t.config.FreestMode).AtMost(st.Parentage.FreestMode)
}

// mayQueueUnscreened reports whether a session can take a prompt although its settings cannot be read.
// That is only while its worker is out of reach, and no hook or extension is known that must see the prompt first.
func (c Client) mayQueueUnscreened(ctx context.Context, s state.Summary) bool {
	if c.mustScreen() || c.Workspace(s.Workspace).Reach(ctx) == nil {
		return false
	}
	var layers config.Layers
	packages, _ := c.Packages() // mustScreen has read them
	for _, p := range packages {
		layers.Packages = append(layers.Packages, p.Layers("")...)
	}
	watched := slices.ContainsFunc(layers.Merge().Hooks, func(h hook.Hook) bool { return h.Point() == intercept.Input })
	err := c.engine.with(s.ID, func(s *session) error {
		watched = watched || slices.ContainsFunc(s.state.Guards, func(g event.Guard) bool { return g.OnPrompts })
		return nil
	})
	return err == nil && !watched
}
