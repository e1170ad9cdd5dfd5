package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"hearth/engine/config"
	"hearth/engine/gate"
	"hearth/engine/mcp"
	"hearth/engine/permit"
	"hearth/engine/provider"
	"hearth/engine/supervise"
	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/wire"
)

// A server is an MCP server that is configured. It has no Server if its definition cannot be filled in.
type server struct {
	*mcp.Server
	definition config.MCPServer
	fault      error
	gate       gate.Gate // for its own secrets, and those of [env]
}

// servers returns those that the settings name. It starts none.
func (s site) servers() []server {
	return s.client.engine.mcp.at(s, func() (plans []plan[server]) {
		for _, definition := range s.config.Servers {
			plans = append(plans, s.define(definition))
		}
		return plans
	})
}

// define fills the user's secrets into a server's definition.
func (s site) define(d config.MCPServer) plan[server] {
	c, one := s.client, server{definition: d}
	env, _ := c.environment(s.config) // a turn reports what is wrong with it
	secrets := maps.Clone(env.Secrets)
	fill := func(text string) string {
		text, err := config.Expand(text, func(name string) (string, error) {
			if folder := map[string]string{"HOME": s.where.Home, "CLAUDE_PROJECT_DIR": s.where.Dir}[name]; folder != "" {
				return folder, nil
			}
			value, err := c.engine.opts.Secrets.Secret(c.user, name)
			if value != "" && secrets != nil {
				secrets[name] = value
			}
			return value, err
		})
		if missing, ok := errors.AsType[config.MissingSecret](err); ok {
			err = fmt.Errorf("%w; set it with `%s -t secret set %s`", err, SSH, string(missing))
		}
		one.fault = cmp.Or(one.fault, err)
		return text
	}
	spec := mcp.Spec{Name: d.Name, Root: s.where.Dir, URL: fill(d.URL), SSE: d.Type == "sse", Header: http.Header{}}
	for name, value := range d.Headers {
		spec.Header.Set(name, fill(value))
	}
	var argv []string
	for _, word := range append([]string{d.Command}, d.Args...) {
		argv = append(argv, fill(word))
	}
	variables := append(slices.Clip(env.Variables), "CLAUDE_PROJECT_DIR="+s.where.Dir)
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		variables = append(variables, name+"="+fill(d.Env[name]))
	}
	if d.Type == "stdio" {
		spec.Run = spawner(c.Workspace(s.name).With(variables...), argv)
	}
	one.gate = gate.New(secrets, nil, permit.Rules{})
	spec.Conceal = one.gate.Mask
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %t %q %q %q %q %v", d.Source, d.Type, d.Direct, argv, variables, spec.URL, spec.Header, one.fault))
	return plan[server]{d.Name, digest, func() (server, stopper) {
		if one.fault != nil {
			return one, nil
		}
		var hangUp func()
		spec.Transport, hangUp = c.engine.route(d.Source == config.Server, s.workspace)
		one.Server = mcp.New(spec, c.engine.opts.Timing.Programs)
		return one, func() func() {
			gone := one.Close()
			return func() { gone(); hangUp() }
		}
	}}
}

// spawner returns the way to run a program in a workspace.
func spawner(w workspace.Workspace, argv []string) supervise.Run {
	return func(ctx context.Context, in io.Reader, out, errs io.Writer) (int, error) {
		return w.Spawn(ctx, wire.SpawnArgs{Argv: argv}, workspace.Console{In: in, Out: out, Err: errs})
	}
}

// tools returns those that a server last offered, and one for its resources.
func (s server) tools(c *mcp.Catalog) (all []tool.Remote) {
	if c == nil {
		return nil
	}
	add := func(t mcp.Tool, call func(context.Context, json.RawMessage) (tool.Result, error)) {
		name := mcp.Name(s.definition.Name, t.Name)
		if !slices.ContainsFunc(all, func(r tool.Remote) bool { return r.Name == name }) {
			spec := s.gate.Tool(provider.ToolSpec{Description: t.Description, Schema: t.Schema})
			all = append(all, tool.Remote{Name: name, Description: spec.Description, Schema: spec.Schema, ReadOnly: t.ReadOnly, Call: call})
		}
	}
	for _, t := range c.Tools {
		add(t, func(ctx context.Context, arguments json.RawMessage) (tool.Result, error) {
			return s.Call(ctx, t.Name, arguments)
		})
	}
	if c.Resources {
		const schema = `{"type":"object","properties":{"uri":{"type":"string"}}}`
		add(mcp.Tool{Name: "resources", Description: "Read the resource at uri or, without one, list them.", Schema: []byte(schema), ReadOnly: true},
			func(ctx context.Context, arguments json.RawMessage) (tool.Result, error) {
				var args struct{ URI string }
				if _ = json.Unmarshal(arguments, &args); args.URI == "" {
					return s.Resources(ctx)
				}
				return s.Read(ctx, args.URI)
			})
	}
	return all
}

// denies says why people may not reach a server's resources or prompts, by the name that a rule would have.
func (s site) denies(name string) error {
	if d := s.config.Rules.Decide(permit.ModeAuto, permit.Access{Kind: permit.Lookup, Tool: name}); d.Verdict == permit.Deny {
		return fmt.Errorf("the rule %s refuses %s", d.Rule, name)
	}
	return nil
}

// wake starts a server in the background, if it can be, and says how it stands.
func (s server) wake() supervise.Status[mcp.Catalog] {
	if s.fault != nil {
		return supervise.Status[mcp.Catalog]{State: supervise.Failed, Problem: s.fault.Error()}
	}
	return s.Wake()
}

// await returns what a server offers, having waited for it if that is not known yet.
func (s server) await(ctx context.Context) (*mcp.Catalog, error) {
	if s.fault != nil {
		return nil, fmt.Errorf("the MCP server %s cannot start: %w", s.definition.Name, s.fault)
	}
	if c := s.Wake().Offer; c != nil {
		return c, nil
	}
	err := s.Await(ctx)
	return s.Status().Offer, err
}

// supplier returns the server as the source of its tools, having woken it.
func (s server) supplier() supplier {
	status, name := s.wake(), s.definition.Name
	return supplier{
		name: "the MCP server " + name, prefix: mcp.Prefix(name), log: "mcp log " + name,
		state: status.State, problem: status.Problem, known: status.Offer != nil, tools: s.tools(status.Offer),
		await: func(ctx context.Context) ([]tool.Remote, error) {
			catalog, err := s.await(ctx)
			return s.tools(catalog), err
		},
	}
}
