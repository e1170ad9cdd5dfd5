package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"hearth/engine/event"
	"hearth/engine/extension"
	"hearth/engine/intercept"
	"hearth/engine/plugin"
	"hearth/engine/prompt"
	"hearth/engine/provider"
	"hearth/engine/state"
	"hearth/engine/supervise"
	"hearth/engine/tool"
)

// sidecars returns those of the user's packages, in the order that they are asked. It starts none.
func (s site) sidecars() []*extension.Sidecar {
	c := s.client
	return c.engine.sidecars.at(s, func() (plans []plan[*extension.Sidecar]) {
		packages := slices.DeleteFunc(slices.Clone(s.packages), func(p plugin.Installed) bool { return p.Sidecar == nil })
		slices.SortStableFunc(packages, func(a, b plugin.Installed) int { return cmp.Compare(b.Sidecar.Priority, a.Sidecar.Priority) })
		for _, p := range packages {
			env, _ := c.environment(s.config) // a turn reports what is wrong with it
			root := p.Root(s.where.Store)
			w := c.Workspace(s.name).With(env.Variables...).With("HEARTH_PLUGIN_ROOT=" + root)
			spec := extension.Spec{
				Manifest: *p.Sidecar, Name: p.Name, Root: root, Workspace: s.name, Dir: s.where.Dir,
				Run: spawner(w, extension.InFolder(p.Sidecar.Command, root)), People: people{c}, Conceal: s.gate.Mask,
			}
			digest := sha256.Sum256(fmt.Appendf(nil, "%q %q", root, env.Variables)) // each version has a folder of its own
			plans = append(plans, plan[*extension.Sidecar]{p.Name, digest, func() (*extension.Sidecar, stopper) {
				one := extension.New(spec, c.engine.opts.Timing.Programs)
				return one, one.Close
			}})
		}
		return plans
	})
}

func (s site) sidecar(name string) (*extension.Sidecar, error) {
	for _, one := range s.sidecars() {
		if one.Name() == name {
			return one, nil
		}
	}
	return nil, fmt.Errorf("there is no extension %.60q; `%s plugin` lists the packages", name, SSH)
}

// tellExtensions runs on a session's goroutine, and never waits.
func (e *Engine) tellExtensions(s state.Summary, events []event.Event) {
	for _, m := range e.sidecars.crew(place{s.User, s.Workspace}).members {
		for _, one := range events {
			m.program.Tell(s.ID, one)
		}
	}
}

// askExtensions asks them as [site.intercept] says.
func (s site) askExtensions(ctx context.Context, subject intercept.Subject) (r intercept.Ruling, _ error) {
	for _, one := range s.sidecars() {
		next, err := one.Intercept(ctx, subject.After(r))
		if r = r.Then(next); err != nil && ctx.Err() == nil {
			return r, fmt.Errorf("%w; see `%s plugin log %s`", err, SSH, one.Name())
		}
		if err != nil || r.Block != "" && subject.Point != intercept.AfterTool {
			return r, err
		}
	}
	return r, nil
}

// supplierOf returns a sidecar as the source of its tools, having woken it.
func (s site) supplierOf(one *extension.Sidecar) supplier {
	status := one.Wake()
	return supplier{
		name: one.String(), prefix: tool.RemoteName(tool.OfExtension, one.Name(), ""), log: "plugin log " + one.Name(),
		state: status.State, problem: status.Problem, known: status.Offer != nil, tools: one.Tools(s.id),
		await: func(ctx context.Context) ([]tool.Remote, error) {
			err := one.Await(ctx)
			return one.Tools(s.id), err
		},
	}
}

// commander returns the sidecar that has a slash command, or nil.
func (s site) commander(name string) *extension.Sidecar {
	for _, one := range s.sidecars() {
		if one.Command(name) != "" {
			return one
		}
	}
	return nil
}

// command runs the extension's command that the turn is for, if it is for one. It
// reports whether that has answered, which leaves nothing for the model to do.
func (t *turn) command(ctx context.Context) (answers bool, _ error) {
	c := t.state().Command
	if c == nil || t.chore {
		return false, nil
	}
	name, arguments := Slash(c.Text)
	one, err := t.sidecar(c.Extension)
	switch {
	case c.Ended:
		return true, nil
	case c.Started:
		return false, paused("the server stopped while /%s ran, so what it has done is unknown; resume runs it again", name)
	case err != nil:
		return false, failed("%v", err)
	}
	if err := t.checkpoint(ctx, t.state()); err != nil {
		return false, err
	}
	if err := t.Record(event.CommandStart{}); err != nil {
		return false, err
	}
	end, err := one.Run(ctx, t.id, name, arguments)
	switch {
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	case err != nil:
		return false, failed("%v; see `%s plugin log %s`", err, SSH, one.Name())
	}
	end.Prompt = prompt.Inert(end.Prompt)
	return end.Prompt == "", t.Record(end)
}

func (c Client) extensionModel(name, workspace string) provider.Provider {
	timing := c.engine.opts.Timing
	return extension.Model{Silence: timing.Silence, Deadline: timing.Deadline, Find: func(ctx context.Context) (*extension.Sidecar, error) {
		s, err := c.site(ctx, workspace)
		if err != nil {
			return nil, err
		}
		return s.sidecar(name)
	}}
}

// An ExtensionReport is how a sidecar stands in one workspace.
type ExtensionReport struct {
	State        supervise.State
	Problem, Log string
}

// Extension reports on a package's sidecar, having started it.
func (c Client) Extension(ctx context.Context, workspace, name string) (ExtensionReport, error) {
	s, err := c.site(ctx, workspace)
	if err != nil {
		return ExtensionReport{}, err
	}
	one, err := s.sidecar(name)
	if err != nil {
		return ExtensionReport{}, err
	}
	return trial(ctx, one), nil
}

func trial(ctx context.Context, one *extension.Sidecar) ExtensionReport {
	if one.Wake().State == supervise.Starting {
		_ = one.Await(ctx) // its status says how that went
	}
	status := one.Status()
	return ExtensionReport{status.State, status.Problem, one.Log()}
}

func (s site) examineExtensions(ctx context.Context) []Finding {
	var trials []func(context.Context) []Finding
	for _, one := range s.sidecars() {
		trials = append(trials, func(ctx context.Context) []Finding {
			switch r, remedy := trial(ctx, one), fmt.Sprintf("see `%s plugin log %s`", SSH, one.Name()); r.State {
			case supervise.Ready:
				return []Finding{{Fine, "extension.ready", one.Name() + " has answered the handshake", ""}}
			case supervise.Failed:
				return []Finding{{Fault, "extension.failed", one.Name() + ": " + r.Problem, remedy}}
			default:
				return []Finding{{Warning, "extension.slow", one.Name() + " is still starting", remedy}}
			}
		})
	}
	return together(ctx, trials...)
}

// mustScreen reports whether a prompt of the user's may not be stored unseen by an extension.
func (c Client) mustScreen() bool {
	all, err := c.Packages()
	return err != nil || slices.ContainsFunc(all, func(p plugin.Installed) bool { return p.Intercepts(intercept.Input) && p.Sidecar.Required })
}
