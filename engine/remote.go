package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"hearth/engine/event"
	"hearth/engine/intercept"
	"hearth/engine/provider"
	"hearth/engine/state"
	"hearth/engine/supervise"
	"hearth/engine/tool"
	"hearth/engine/words"
)

const (
	// directWait is how long a new session waits for the servers whose schemas go in its prefix.
	directWait = 10 * time.Second
	// maxSpecs is as many tools as every provider takes.
	maxSpecs = 128
)

// A supplier is an MCP server or a sidecar, as it stands at one moment.
type supplier struct {
	name, prefix string // of its tools' names
	log          string // the command that shows it
	state        supervise.State
	problem      string
	// tools are those that it last offered, if any are known. await waits for them.
	tools []tool.Remote
	known bool
	await func(context.Context) ([]tool.Remote, error)
}

// suppliers wakes the site's.
func (s site) suppliers() (all []supplier) {
	for _, one := range s.servers() {
		all = append(all, one.supplier())
	}
	for _, one := range s.sidecars() {
		all = append(all, s.supplierOf(one))
	}
	return all
}

// remotes are the tools of a site's suppliers. It implements [tool.Remotes].
type remotes struct{ site site }

func (r remotes) All() (all []tool.Remote, troubles []string) {
	for _, s := range r.site.suppliers() {
		if all = append(all, s.tools...); s.state != supervise.Ready {
			troubles = append(troubles, fmt.Sprintf("[%s: %s]", s.name, strings.TrimSpace(string(s.state)+" "+s.problem)))
		}
	}
	return all, troubles
}

func (r remotes) Find(ctx context.Context, name string) (_ tool.Remote, err error) {
	for _, s := range r.site.suppliers() {
		if !strings.HasPrefix(name, s.prefix) {
			continue
		}
		tools, failure := s.await(ctx)
		if i := slices.IndexFunc(tools, func(t tool.Remote) bool { return t.Name == name }); i >= 0 {
			return r.attributed(tools[i]), nil
		}
		err = cmp.Or(err, failure)
	}
	return tool.Remote{}, cmp.Or(err, fmt.Errorf("there is no tool %.80q now; use_tool with the action list shows those that there are", name))
}

// listedTools returns the remote tools that the model should know of, and tells people of suppliers that have failed.
func (t *turn) listedTools() (listed []event.Listed, err error) {
	for _, s := range t.suppliers() {
		if s.state == supervise.Failed && t.state().Parent == "" {
			err = cmp.Or(err, t.notice(fmt.Sprintf("%s has failed: %s; see `%s %s`", s.name, s.problem, SSH, s.log)))
		}
		if !s.known { // as after a restart: what the model was told stands until the supplier says otherwise
			told := inspect(t, func(s *session) []event.Listed { return s.conversation.Listed() })
			listed = append(listed, slices.DeleteFunc(told, func(l event.Listed) bool {
				return l.Kind != event.Tools || !strings.HasPrefix(l.Name, s.prefix)
			})...)
		}
		for _, r := range s.tools {
			listed = append(listed, event.Listed{Kind: event.Tools, Name: r.Name, Description: words.Line(r.Description), Stamp: fmt.Sprintf("%.4x", sha256.Sum256(r.Schema))})
		}
	}
	return listed, err
}

// specs returns the tools of a new prefix: the built-in ones, and then those of the servers that are exposed directly.
func (t *turn) specs(ctx context.Context) []provider.ToolSpec {
	ctx, cancel := context.WithTimeout(ctx, directWait)
	defer cancel()
	specs := tool.Specs()
	for _, s := range t.servers() {
		if !s.definition.Direct {
			continue
		}
		catalog, _ := s.await(ctx) // its tools can still be had through use_tool
		for _, r := range s.tools(catalog) {
			specs = append(specs, t.gate.Tool(provider.ToolSpec{Name: r.Name, Description: r.Description, Schema: r.Schema}))
		}
	}
	return specs[:min(len(specs), maxSpecs)]
}

// ReadOnly implements [loop.Session].
func (t *turn) ReadOnly(_ context.Context, c state.Call) bool {
	if named, ok := tool.Find(c.Name); ok && c.Name != tool.UseTool {
		return named.ReadOnly
	}
	subject, _ := about(intercept.BeforeTool, c)
	all, _ := remotes{t.site}.All()
	return slices.ContainsFunc(all, func(r tool.Remote) bool { return r.Name == subject.Tool && r.ReadOnly })
}

// attributed returns a tool whose changes to files count as the session's, although its server is shared.
func (r remotes) attributed(t tool.Remote) tool.Remote {
	if t.ReadOnly {
		return t
	}
	call := t.Call
	t.Call = func(ctx context.Context, arguments json.RawMessage) (tool.Result, error) {
		end, err := r.site.workspace.Work(ctx)
		if err != nil {
			return tool.Result{}, err
		}
		defer end()
		return call(ctx, arguments)
	}
	return t
}
