package builtin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/skill"
	"hearth/engine/tool"
	"hearth/engine/words"
	"hearth/workspace/wire"
)

func init() {
	register(tool.Tool{Name: "task", Prepare: tool.Typed(task), Params: []tool.Param{
		{Name: "prompt", Type: tool.String, Required: true},
		{Name: "profile", Type: tool.String},
		{Name: "fork", Type: tool.Boolean},
		{Name: "run_in_background", Type: tool.Boolean},
	}})
}

type taskArgs struct {
	Prompt     string `json:"prompt"`
	Profile    string `json:"profile"`
	Fork       bool   `json:"fork"`
	Background bool   `json:"run_in_background"`
}

func task(ctx context.Context, env tool.Env, args taskArgs) (tool.Action, error) {
	prompt := strings.TrimSpace(args.Prompt)
	if prompt == "" {
		return tool.Action{}, errors.New("the prompt is empty; say what the subagent should do, and what it should report")
	}
	profile, err := findProfile(ctx, env, args.Profile)
	if err != nil {
		return tool.Action{}, err
	}
	t := taskFor(profile, wire.Entry{})
	t.Prompt, t.Fork, t.Background = prompt, args.Fork, args.Background
	subject := strings.TrimPrefix(t.Name+": "+words.Line(prompt), ": ")
	return tool.Action{Subject: subject, Access: subagentAccess(profile.Entry), Task: &t}, nil
}

// subagentAccess returns that of starting a subagent, with the name that a rule such as Agent(explore) matches.
func subagentAccess(profile wire.Entry) permit.Access {
	name := cmp.Or(profile.Name, tool.GeneralProfile)
	return permit.Access{Kind: permit.Inert, Tool: "task", Path: name, Written: cmp.Or(profile.Alias, name)}
}

// findProfile returns the zero Document for no name.
func findProfile(ctx context.Context, env tool.Env, name string) (wire.Document, error) {
	if strings.TrimSpace(name) == "" {
		return wire.Document{}, nil
	}
	library, err := skill.Open(ctx, env.Workspace)
	if err != nil {
		return wire.Document{}, err
	}
	return library.Profile(ctx, env.Workspace, name)
}

// taskFor returns the terms that a profile and a skill set together. Either may be zero.
func taskFor(profile wire.Document, s wire.Entry) tool.Task {
	mode := skill.Mode(profile.Entry, s)
	return tool.Task{
		Name: cmp.Or(s.Name, profile.Name), Instructions: profile.Body,
		Tools: skill.Tools(profile.Entry, s), ReadOnly: profile.ReadOnly || s.ReadOnly || mode == permit.ModePlan,
		Denied: slices.Concat(profile.Disallowed, s.Disallowed), Mode: mode,
		Model: cmp.Or(s.Model, profile.Model), Effort: cmp.Or(s.Effort, profile.Effort),
	}
}
