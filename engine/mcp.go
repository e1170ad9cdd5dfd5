package engine

import (
	"cmp"
	"context"
	"fmt"

	"hearth/engine/config"
	"hearth/engine/mcp"
	"hearth/engine/supervise"
)

// Untrusted is the state of a server that waits for trust.
const Untrusted supervise.State = "untrusted"

// A ServerReport is how one of a workspace's MCP servers stands.
type ServerReport struct {
	Name, Type string
	Source     config.Source
	State      supervise.State
	Problem    string
	// Tools and Prompts have the names that they are reached by.
	Tools, Prompts []string
	Log            string
}

// Servers reports on a workspace's MCP servers. With start, it first starts them and waits.
func (c Client) Servers(ctx context.Context, workspace string, start bool) ([]ServerReport, error) {
	s, err := c.site(ctx, workspace)
	if err != nil {
		return nil, err
	}
	reports := s.reportServers(ctx, start)
	for _, waiting := range s.config.WithheldServers {
		reports = append(reports, ServerReport{Name: waiting.Name, Type: waiting.Type, Source: waiting.Source, State: Untrusted})
	}
	return reports, nil
}

func (s site) reportServers(ctx context.Context, start bool) (reports []ServerReport) {
	servers := s.servers()
	for _, one := range servers {
		if start {
			one.wake() // all first, so that they start side by side
		}
	}
	for _, one := range servers {
		d := one.definition
		r := ServerReport{Name: d.Name, Type: d.Type, Source: d.Source}
		if one.fault != nil {
			r.State, r.Problem = supervise.Failed, one.fault.Error()
			reports = append(reports, r)
			continue
		}
		if start && one.Status().State == supervise.Starting {
			_ = one.Await(ctx) // its status says how that went
		}
		status := one.Status()
		r.State, r.Problem, r.Log = status.State, status.Problem, one.gate.Mask(one.Log())
		for _, remote := range one.tools(status.Offer) {
			r.Tools = append(r.Tools, remote.Name)
		}
		catalog := cmp.Or(status.Offer, &mcp.Catalog{})
		for _, p := range catalog.Prompts {
			r.Prompts = append(r.Prompts, mcp.Name(d.Name, p.Name))
		}
		if catalog.Omitted > 0 {
			r.Problem = cmp.Or(r.Problem, fmt.Sprintf("%d of its tools are left out, being over the limits", catalog.Omitted))
		}
		reports = append(reports, r)
	}
	return reports
}

func (s site) examineServers(ctx context.Context) (findings []Finding) {
	for _, r := range s.reportServers(ctx, true) {
		f := Finding{Fine, "mcp.ready", fmt.Sprintf("%s has %d tools and %d prompts", r.Name, len(r.Tools), len(r.Prompts)), ""}
		switch remedy := fmt.Sprintf("see `%s mcp log %s`", SSH, r.Name); {
		case r.State == supervise.Failed:
			f = Finding{Fault, "mcp.failed", r.Name + ": " + r.Problem, remedy}
		case r.State != supervise.Ready:
			f = Finding{Warning, "mcp.slow", r.Name + " is still starting", remedy}
		}
		findings = append(findings, f)
	}
	return findings
}

// AddServer puts an MCP server in the user's own config.
func (c Client) AddServer(s config.MCPServer) error {
	return c.changeConfig(func(raw []byte) ([]byte, error) { return config.AddServer(userFile, raw, s) })
}

// RemoveServer takes an MCP server out of the user's own config, and stops it.
func (c Client) RemoveServer(name string) error {
	err := c.changeConfig(func(raw []byte) ([]byte, error) { return config.RemoveServer(userFile, raw, name) })
	if err == nil {
		c.StopServer(name)
	}
	return err
}

// StopServer ends the user's MCP servers of a name. Each starts afresh when it is next wanted.
func (c Client) StopServer(name string) {
	c.engine.mcp.stop(c.engine.readings.Load(), func(at place, other string) bool { return at.user == c.user && other == name })
}
