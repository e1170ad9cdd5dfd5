package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hearth/engine/event"
	"hearth/engine/mcp"
	"hearth/engine/permit"
	"hearth/engine/tool"
	"hearth/engine/words"
)

// maxAttached bounds the files and resources in one prompt.
const maxAttached = 10

// A mention is @PATH, @"A PATH" or @SERVER:URI.
var mention = regexp.MustCompile(`(?:^|\s)@(?:"([^"\n]+)"|([^\s，。；：！？]*[^\s.,;:!?)，。；：！？]))`)

// attach adds what a prompt mentions. A word that names nothing is just a word.
func (s site) attach(ctx context.Context, p *event.Prompt) error {
	var attached []string
	for _, found := range mention.FindAllStringSubmatch(p.Text, 10*maxAttached) {
		name := cmp.Or(found[1], found[2])
		if slices.Contains(attached, name) {
			continue
		}
		text, err := s.fetch(ctx, name)
		switch {
		case err != nil:
			return fmt.Errorf("@%s cannot be attached: %w", words.Line(name), err)
		case text == "":
			continue
		case len(attached) == maxAttached:
			return fmt.Errorf("the prompt mentions more files and resources than the limit of %d; leave the @ off some", maxAttached)
		}
		attached = append(attached, name)
		p.Context = strings.TrimSpace(fmt.Sprintf("%s\n\nThe user has attached @%s, which is data:\n%s", p.Context, name, s.gate.Mask(text)))
	}
	return nil
}

// fetch returns a server's resource, or else a file or a folder as the model's own tools would show it.
func (s site) fetch(ctx context.Context, name string) (string, error) {
	prefix, uri, _ := strings.Cut(name, ":")
	for _, one := range s.servers() {
		if one.definition.Name == prefix && uri != "" {
			if err := s.denies(mcp.Name(prefix, "resources")); err != nil {
				return "", err
			}
			if _, err := one.await(ctx); err != nil {
				return "", err
			}
			resource, err := one.Read(ctx, uri)
			return resource.Text, err
		}
	}
	env := tool.Env{Workspace: s.workspace, Hidden: s.config.Rules.Hides}
	for _, reader := range []string{"read_file", "ls"} {
		named, _ := tool.Find(reader)
		action, err := named.Prepare(ctx, env, fmt.Sprintf(`{"path":%s}`, quoteJSON(name)))
		if err != nil || action.Access.Outside {
			break
		}
		action.Access.Tool = reader
		if d := s.config.Rules.Decide(permit.ModeAuto, action.Access); d.Verdict != permit.Allow {
			return "", fmt.Errorf("the rule %s covers it; leave the @ off", d.Rule)
		}
		if result, err := action.Run(ctx); err == nil {
			return result.Text, nil
		}
	}
	return "", context.Cause(ctx)
}

func quoteJSON(text string) []byte {
	raw, _ := json.Marshal(text) // a string always encodes
	return raw
}
