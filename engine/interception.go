package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"hearth/engine/config"
	"hearth/engine/event"
	"hearth/engine/gate"
	"hearth/engine/hook"
	"hearth/engine/intercept"
	"hearth/engine/permit"
	"hearth/engine/plugin"
	"hearth/engine/prompt"
	"hearth/engine/state"
	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

const (
	// maxObjections is how often in one turn its end may be blocked.
	maxObjections = 8
	// lastLook is how long extensions have for a result, once its turn is stopped.
	lastLook = 5 * time.Second
)

// A site is where a session's programs run, under the settings as last read. It
// is a value, so a call can keep one while the turn reads the next.
type site struct {
	client    Client              // the owner's
	id        string              // of the session
	name      string              // of the workspace
	workspace workspace.Workspace // with the user's variables, and behind the gate
	where     wire.Surroundings
	config    *config.Config
	packages  []plugin.Installed
	reading   int64 // of the settings
	gate      gate.Gate
}

// siteOf returns that of a session, and warnings about its variables.
// masked names the secrets whose masks its model has been told of.
func (c Client) siteOf(id, name string, setup Setup, masked ...string) (site, []string) {
	env, warnings := c.environment(setup.Config)
	g := gate.New(env.Secrets, slices.Concat(masked, serverSecrets(setup.Config)), setup.Config.Rules)
	w := c.Workspace(name).With(append(env.Variables, wire.SessionVariable+"="+id)...)
	return site{c, id, name, g.Workspace(w), setup.where, setup.Config, setup.packages, setup.reading, g}, warnings
}

// site returns that of a workspace as it is now, for no session.
func (c Client) site(ctx context.Context, name string) (site, error) {
	setup, err := c.Setup(ctx, name)
	if err != nil {
		return site{}, err
	}
	s, _ := c.siteOf("", name, setup)
	return s, nil
}

// intercept asks the hooks, and then the extensions. Each sees the subject as those
// before it have left it, and the first to block is the last to be asked.
func (s site) intercept(ctx context.Context, subject intercept.Subject) (r intercept.Ruling, err error) {
	subject = s.locate(subject)
	r = s.askHooks(ctx, subject)
	if subject.Point == intercept.AfterTool { // the result will be kept, whatever a hook has said and even if the turn is stopped
		var cancel func()
		ctx, cancel = lingering(ctx, lastLook)
		defer cancel()
	}
	if ctx.Err() != nil {
		return intercept.Ruling{}, context.Cause(ctx)
	}
	if r.Block == "" || subject.Point == intercept.AfterTool {
		var last intercept.Ruling
		last, err = s.askExtensions(ctx, subject.After(r))
		r = r.Then(last)
	}
	return r, err
}

func (s site) locate(subject intercept.Subject) intercept.Subject {
	subject.Session, subject.Dir, subject.Home = s.id, s.where.Dir, s.where.Home
	return subject
}

// lingering returns a context that ends a while after parent does.
func lingering(parent context.Context, while time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		defer panics.Log()
		time.AfterFunc(while, func() {
			defer panics.Log()
			cancel(context.Cause(parent))
		})
	})
	return ctx, func() { stop(); cancel(nil) }
}

// intercepts reports whether any hook or extension has a say on a subject.
func (s site) intercepts(subject intercept.Subject) bool {
	matches := func(h hook.Hook) bool { return h.Matches(s.locate(subject)) }
	return slices.ContainsFunc(s.config.Hooks, matches) || slices.ContainsFunc(s.config.UntrustedHooks, matches) ||
		slices.ContainsFunc(s.packages, func(p plugin.Installed) bool { return p.Intercepts(subject.Point) })
}

// screenPrompt gives hooks and extensions their say before a prompt is stored, and returns their notices.
func (s site) screenPrompt(ctx context.Context, p *event.Prompt, mode string, first bool) ([]string, error) {
	var r intercept.Ruling
	for _, point := range []intercept.Point{intercept.Start, intercept.Input} {
		if point == intercept.Start && !first {
			continue
		}
		next, err := s.intercept(ctx, intercept.Subject{Point: point, Mode: mode, Text: p.Text})
		if r = r.Then(next); err != nil || r.Block != "" || r.Halt != "" {
			return nil, fmt.Errorf("the prompt was not taken, because %w", cmp.Or(err, error(ending{reason: cmp.Or(r.Block, r.Halt)})))
		}
	}
	if r.Replace != nil {
		p.Text = strings.ToValidUTF8(*r.Replace, "\uFFFD")
	}
	p.Context = r.Context
	return r.Notices, nil
}

// ruling asks on behalf of the turn, and tells people what they should know.
func (t *turn) ruling(ctx context.Context, at site, subject intercept.Subject) (intercept.Ruling, error) {
	subject.Mode = string(t.state().Mode)
	r, err := at.intercept(ctx, subject)
	// A hook that could not be reached has not had its say. A result is kept whatever happens.
	if subject.Point != intercept.AfterTool && at.intercepts(subject) {
		if err := t.hostLost(ctx); err != nil {
			return intercept.Ruling{}, err
		}
	}
	if r.Halt != "" {
		if err := t.Record(event.Halted{Reason: r.Halt}); err != nil {
			return r, err
		}
	}
	return r, cmp.Or(t.notice(r.Notices...), err)
}

// remoteCall is the arguments of use_tool.
type remoteCall struct {
	Action    string          `json:"action"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// about returns a call as a subject, and how to turn arguments for that into the call's own.
func about(point intercept.Point, c state.Call) (_ intercept.Subject, wrap func(arguments string) string) {
	var remote remoteCall
	if c.Name != tool.UseTool || json.Unmarshal([]byte(c.Arguments), &remote) != nil || remote.Action != "call" {
		return intercept.Subject{Point: point, Tool: c.Name, Arguments: c.Arguments}, func(arguments string) string { return arguments }
	}
	var inner tool.Loose // a model may write them as a string
	_ = json.Unmarshal(remote.Arguments, &inner)
	return intercept.Subject{Point: point, Tool: remote.Name, Arguments: cmp.Or(string(inner), "{}")}, func(arguments string) string {
		remote.Arguments = json.RawMessage(arguments)
		raw, _ := json.Marshal(remote) // if they are not JSON, the call has none and is refused
		return string(raw)
	}
}

// screen asks about a call once. The answer is stored, so that what a person approves is what runs.
func (t *turn) screen(ctx context.Context, c state.Call) (event.Screened, error) {
	if c.Screened != nil {
		return *c.Screened, nil
	}
	subject, wrap := about(intercept.BeforeTool, c)
	r, err := t.ruling(ctx, t.site, subject)
	if ctx.Err() != nil {
		return event.Screened{}, context.Cause(ctx)
	}
	if workspace.Outage(err) != nil {
		return event.Screened{}, err
	}
	if err != nil {
		r.Block = err.Error()
	}
	screened := event.Screened{Call: c.ID, Block: r.Block, Allow: r.Allow && !r.Ask, Ask: r.Ask, Context: r.Context}
	if r.Replace != nil {
		screened.Arguments = cmp.Or(wrap(*r.Replace), "null")
	}
	if screened == (event.Screened{Call: c.ID}) && !t.intercepts(subject) {
		return screened, nil
	}
	return screened, t.Record(screened)
}

// secondOpinion lets hooks and extensions demand a question, spare one that only the mode asks, or refuse the call.
func (t *turn) secondOpinion(ctx context.Context, c state.Call, d permit.Decision) (_ permit.Decision, block string, err error) {
	switch {
	case c.Screened.Ask:
		return permit.Decision{Verdict: permit.Ask, Rule: cmp.Or(d.Rule, t.whoAsks(c))}, "", nil
	case d.Verdict == permit.Allow || c.Screened.Allow && d.Rule == "":
		return permit.Decision{Verdict: permit.Allow}, "", nil
	}
	subject, _ := about(intercept.Permission, c)
	r, err := t.ruling(ctx, t.site, subject)
	switch {
	case workspace.Outage(err) != nil:
		return d, "", err
	case err != nil:
		r.Block = err.Error()
	case r.Allow && !r.Ask && d.Rule == "":
		d.Verdict = permit.Allow
	}
	return d, r.Block, context.Cause(ctx)
}

// review gives hooks and extensions their say on a result.
func (t *turn) review(ctx context.Context, at site, c state.Call, result tool.Result) tool.Result {
	t.reviewing.Lock()
	defer t.reviewing.Unlock()
	subject, _ := about(intercept.AfterTool, c)
	subject.Text, subject.Failed = result.Text, result.Failed
	r, err := t.ruling(ctx, at, subject)
	switch {
	case err != nil: // whoever was to look at it may have been meant to hide something
		result.Text, result.Images, result.Lines = "The call ran, but its result is withheld: "+err.Error(), nil, nil
	case r.Replace != nil:
		result.Text, result.Images, result.Lines = strings.ToValidUTF8(*r.Replace, "\uFFFD"), nil, nil
	}
	if said := strings.TrimSpace(strings.Join([]string{c.Context(), r.Block, r.Context}, "\n")); said != "" {
		result.Text, result.Lines = result.Text+"\n\n"+prompt.Note(event.NoteHook, prompt.Inert(said)), nil
	}
	return result
}

// mayStop reports whether a turn may end with its answer. If not, the model has been told why.
func (t *turn) mayStop(ctx context.Context, st state.State) (bool, error) {
	if st.Parent != "" {
		return true, nil
	}
	r, err := t.ruling(ctx, t.site, intercept.Subject{Point: intercept.Stop, Text: st.Reply.Text, Again: st.Objections > 0})
	switch {
	case err != nil:
		return false, pauseFor(ctx, err)
	case r.Block == "":
		return true, nil
	case st.Objections >= maxObjections:
		return false, paused("the end of the turn has been blocked %d times, which is the limit; the last time, %s", maxObjections, r.Block)
	}
	return false, t.Record(event.Objected{Reason: r.Block})
}
