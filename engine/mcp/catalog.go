package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"hearth/engine/tool"
	"hearth/engine/words"
)

const (
	// A list has so many pages and items, and each item so much of a description and of a schema.
	maxPages, maxItems                  = 100, 500
	maxDescriptionBytes, maxSchemaBytes = 4 << 10, 64 << 10
	maxPromptArguments                  = 32
)

// A Catalog is what a server offers. It is never changed.
type Catalog struct {
	Tools     []Tool
	Prompts   []Prompt
	Resources bool
	// Omitted counts the tools that are over a limit.
	Omitted int
}

// A Tool is one of a server's.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
	ReadOnly          bool
}

// A Prompt is one of a server's, with the names of its arguments.
type Prompt struct {
	Name, Description string
	Arguments         []string
	Required          int // how many words it takes to reach the last that is
}

// Prefix returns what the names of a server's tools and prompts start with.
func Prefix(server string) string { return tool.RemoteName(tool.OfServer, server, "") }

// Name returns the name under which a model or a person reaches something of a server's.
func Name(server, own string) string { return tool.RemoteName(tool.OfServer, server, own) }

// pages collects a list, as far as the limits allow.
func pages[T any](page func(cursor string) (items []*T, next string, err error)) (all []*T, err error) {
	cursor := ""
	for range maxPages {
		var items []*T
		if items, cursor, err = page(cursor); err != nil {
			return nil, err
		}
		if all = append(all, slices.DeleteFunc(items, func(item *T) bool { return item == nil })...); cursor == "" || len(all) > maxItems {
			break
		}
	}
	return all, nil
}

func list(ctx context.Context, session *sdk.ClientSession, conceal func(string) string) (c *Catalog, err error) {
	c = &Catalog{}
	has := session.InitializeResult().Capabilities
	if has == nil {
		has = &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}
	}
	if c.Resources = has.Resources != nil; has.Tools != nil {
		err = c.listTools(ctx, session, conceal)
	}
	if has.Prompts != nil && err == nil {
		c.listPrompts(ctx, session)
	}
	return c, err
}

func (c *Catalog) listTools(ctx context.Context, session *sdk.ClientSession, conceal func(string) string) error {
	tools, err := pages(func(cursor string) ([]*sdk.Tool, string, error) {
		r, err := session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, "", fmt.Errorf("list its tools: %w", err)
		}
		return r.Tools, r.NextCursor, nil
	})
	for _, t := range tools {
		schema, _ := json.Marshal(t.InputSchema) // it came from a decoder
		if len(schema) == 0 || schema[0] != '{' {
			schema = []byte(`{"type":"object"}`)
		}
		if len(schema) > maxSchemaBytes || len(t.Name) > maxDescriptionBytes || len(c.Tools) == maxItems {
			c.Omitted++
			continue
		}
		description := words.Ends(conceal(t.Description), maxDescriptionBytes)
		c.Tools = append(c.Tools, Tool{t.Name, description, schema, t.Annotations != nil && t.Annotations.ReadOnlyHint})
	}
	return err
}

// listPrompts leaves them out if it cannot have them, since the tools are of use without.
func (c *Catalog) listPrompts(ctx context.Context, session *sdk.ClientSession) {
	prompts, _ := pages(func(cursor string) ([]*sdk.Prompt, string, error) {
		r, err := session.ListPrompts(ctx, &sdk.ListPromptsParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return r.Prompts, r.NextCursor, nil
	})
	for _, p := range prompts[:min(len(prompts), maxItems)] {
		prompt := Prompt{Name: words.Line(p.Name), Description: words.Line(p.Description)}
		for _, a := range p.Arguments[:min(len(p.Arguments), maxPromptArguments)] {
			if a == nil {
				continue
			}
			if prompt.Arguments = append(prompt.Arguments, words.Line(a.Name)); a.Required {
				prompt.Required = len(prompt.Arguments)
			}
		}
		c.Prompts = append(c.Prompts, prompt)
	}
}
