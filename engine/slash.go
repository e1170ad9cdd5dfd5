package engine

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hearth/engine/event"
	"hearth/engine/mcp"
	"hearth/engine/prompt"
	"hearth/engine/skill"
)

// A path such as /etc/hosts names no command.
var slashSyntax = regexp.MustCompile(`^/([\pL\pN_][\pL\pN\pM_.:-]*)(?:\s|$)`)

// Slash parts a prompt of the form "/NAME ARGUMENTS". For any other, name is empty.
func Slash(text string) (name, arguments string) {
	m := slashSyntax.FindStringSubmatch(text)
	if m == nil {
		return "", ""
	}
	return m[1], strings.TrimSpace(text[len(m[0]):])
}

// expand fills in what the model gets for a prompt that names a skill or a command.
func (s site) expand(ctx context.Context, p *event.Prompt) error {
	name, arguments := Slash(p.Text)
	if name == "" {
		return nil
	}
	library, err := s.client.Library(ctx, s.name) // with those that a rule refuses, so that loading one says why
	e, known := library.Skills.Find(name)
	switch {
	case err != nil || !known:
		return err
	case e.ModelOnly:
		return fmt.Errorf("only the model can use %s, since %s says user-invocable: false; ask for it in words", e.Name, e.Path)
	case e.Subagent:
		p.Skill = e.Name
		p.Body = fmt.Sprintf("%s\n\n[Call skill with the name %q, and all that follows /%s as its arguments. Then pass on its answer.]", p.Text, e.Name, name)
		return skill.CheckGuards(e)
	}
	d, err := skill.Load(ctx, s.workspace, e)
	if err != nil {
		return err
	}
	body, err := skill.Render(d, arguments)
	p.Skill, p.Denies = e.Name, d.Disallowed
	p.Body = fmt.Sprintf("[The user has run /%s, which is now loaded. It says:]\n%s", e.Name, prompt.Inert(body))
	return err
}

// A Command is what a person can type after a slash, beside what a front end has of its own.
type Command struct {
	Name, Description string
	Hint              string // at its arguments
}

// Commands lists the skills, custom commands, extensions' commands and servers' prompts
// of one of the user's workspaces. It starts no program, so of one that has
// never run there are no prompts and no descriptions.
func (c Client) Commands(ctx context.Context, workspace string) (all []Command, _ error) {
	library, err := c.Library(ctx, workspace)
	if err != nil {
		return nil, err
	}
	for _, e := range library.Skills {
		if !e.ModelOnly {
			all = append(all, Command{e.Name, e.Description, e.Hint})
		}
	}
	s, err := c.site(ctx, workspace)
	if err != nil {
		return all, err
	}
	for _, one := range s.sidecars() {
		for _, spec := range one.Commands() {
			if _, taken := library.Skills.Find(spec.Name); taken || slices.ContainsFunc(all, func(c Command) bool { return c.Name == spec.Name }) {
				spec.Name = one.Name() + ":" + spec.Name
			}
			all = append(all, Command(spec))
		}
	}
	for _, one := range s.servers() {
		if one.fault != nil {
			continue
		}
		for _, p := range cmp.Or(one.Status().Offer, &mcp.Catalog{}).Prompts {
			all = append(all, Command{mcp.Name(one.definition.Name, p.Name), p.Description, strings.Join(p.Arguments, " ")})
		}
	}
	return all, nil
}

// Names reports whether a prompt that starts with /name would run something.
func (c Client) Names(ctx context.Context, workspace, name string) (bool, error) {
	library, err := c.Library(ctx, workspace)
	if _, known := library.Skills.Find(name); known || err != nil {
		return known, err
	}
	s, err := c.site(ctx, workspace)
	if err != nil {
		return false, err
	}
	_, prompts := owner(s.servers(), name)
	return prompts || s.commander(name) != nil, nil
}

// owner returns the server that a prompt's name belongs to.
func owner(servers []server, name string) (server, bool) {
	i := slices.IndexFunc(servers, func(s server) bool { return strings.HasPrefix(name, mcp.Prefix(s.definition.Name)) })
	if i < 0 {
		return server{}, false
	}
	return servers[i], true
}

// expandPrompt fills in whatever a prompt names, and the resources that it mentions.
func (s site) expandPrompt(ctx context.Context, p *event.Prompt) (err error) {
	if err := s.expand(ctx, p); err != nil {
		return err
	}
	name, arguments := Slash(p.Text)
	if one := s.commander(name); one != nil && p.Body == "" {
		if p.Goal != nil {
			return fmt.Errorf("/%s is an extension's command, so it cannot be a goal; give it to run", name)
		}
		p.Extension, p.Steer = one.Name(), false // it is a turn of its own
		return nil
	}
	if one, ok := owner(s.servers(), name); ok && p.Body == "" {
		if err := s.denies(name); err != nil {
			return err
		}
		if p.Body, err = one.expand(ctx, name, arguments); err != nil {
			return err
		}
	}
	return s.attach(ctx, p)
}

func (s server) expand(ctx context.Context, name, arguments string) (string, error) {
	catalog, err := s.await(ctx)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(catalog.Prompts, func(p mcp.Prompt) bool { return mcp.Name(s.definition.Name, p.Name) == name })
	if i < 0 {
		return "", fmt.Errorf("there is no prompt /%s; `%s mcp` lists them", name, SSH)
	}
	text, err := s.Expand(ctx, catalog.Prompts[i], arguments)
	return prompt.Inert(text), err
}
