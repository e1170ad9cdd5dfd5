package builtin

import (
	"context"
	"fmt"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/prompt"
	"hearth/engine/skill"
	"hearth/engine/tool"
	"hearth/engine/words"
)

func init() {
	register(tool.Tool{Name: "skill", Prepare: tool.Typed(useSkill), Params: []tool.Param{
		{Name: "name", Type: tool.String, Required: true},
		{Name: "arguments", Type: tool.String, Numeric: true},
	}})
}

type skillArgs struct {
	Name      string     `json:"name"`
	Arguments tool.Loose `json:"arguments"`
}

func useSkill(ctx context.Context, env tool.Env, args skillArgs) (tool.Action, error) {
	a := tool.Action{Subject: words.Line(args.Name), Access: permit.Access{Kind: permit.Inert}}
	library, err := skill.Open(ctx, env.Workspace)
	e, known := library.Skills.Find(args.Name)
	switch {
	case err != nil:
		return a, err
	case !known:
		a.Run = giving(tool.Result{Text: "[no skill has that name; call again with one of these]\n" + prompt.Inert(skill.Search(library.Skills, args.Name)), Brief: "searched"})
		return a, nil
	case e.UserOnly && e.Name != env.Invoked:
		return a, fmt.Errorf("only the user can start %s, with /%[1]s; suggest that to them", e.Name)
	}
	// The name is what a rule such as Skill(deploy) matches.
	a.Subject, a.Access.Path, a.Access.Written = words.Line(e.Name+" "+string(args.Arguments)), e.Name, e.Alias
	d, err := skill.Load(ctx, env.Workspace, e)
	if err != nil {
		return a, err
	}
	text, err := skill.Render(d, string(args.Arguments))
	if text = prompt.Inert(text); err != nil || !d.Subagent {
		brief := count(strings.Count(d.Body, "\n")+1, "line", "lines")
		a.Run = giving(tool.Result{Text: text, Brief: brief, Standing: true, Denies: d.Disallowed})
		return a, err
	}
	profile, err := findProfile(ctx, env, d.Agent)
	t := taskFor(profile, d.Entry)
	t.Prompt, a.Task = text, &t
	// A rule against a subagent holds however it is started. A skill with no profile is one of its own.
	if d.Agent == "" {
		profile.Entry = e
	}
	if started := subagentAccess(profile.Entry); env.Guarded(started) {
		a.Also = append(a.Also, started)
	}
	return a, err
}

// giving returns the Run of a call whose result is known already.
func giving(r tool.Result) func(context.Context) (tool.Result, error) {
	return func(context.Context) (tool.Result, error) { return r, nil }
}
