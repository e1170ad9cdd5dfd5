package tool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"hearth/engine/permit"
)

// UseTool is the name of the tool that reaches the remote ones.
const UseTool = "use_tool"

// The starts of remote tools' names.
const (
	OfServer    = "mcp__"
	OfExtension = "ext__"
)

var unusable = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// RemoteName returns the name of a server's or an extension's tool, in a form that every provider takes.
func RemoteName(of, owner, own string) string {
	const longest = 64
	name := of + unusable.ReplaceAllString(owner+"__"+own, "_")
	if len(name) > longest {
		name = fmt.Sprintf("%s_%.4x", name[:longest-9], sha256.Sum256([]byte(own)))
	}
	return name
}

// IsRemote reports whether a name has the form of a remote tool's.
func IsRemote(name string) bool {
	return strings.HasPrefix(name, OfServer) || strings.HasPrefix(name, OfExtension)
}

// A Remote is a tool of an MCP server or an extension. It may come and go in a session, so the
// model reaches it through use_tool.
type Remote struct {
	Name        string // from RemoteName
	Description string
	Schema      json.RawMessage
	ReadOnly    bool
	// Call's arguments have been checked against Schema.
	Call func(ctx context.Context, arguments json.RawMessage) (Result, error)
}

// Remotes are those that a session can reach.
type Remotes interface {
	// All returns those that are known now, and a line on each server that has none to offer.
	All() (_ []Remote, troubles []string)
	// Find may wait for a server that is starting. Its error is for the model.
	Find(ctx context.Context, name string) (Remote, error)
}

// Prepare checks a call's arguments, and returns its action.
func (r Remote) Prepare(env Env, arguments string) (Action, error) {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(arguments)) != nil || !strings.HasPrefix(compact.String(), "{") {
		return Action{}, fmt.Errorf("the arguments of %s must be a JSON object, with the schema: %s", r.Name, r.Schema)
	}
	if err := conforms(r.Schema, compact.Bytes()); err != nil {
		return Action{}, fmt.Errorf("the arguments of %s are wrong (%.500s); its schema is: %s", r.Name, err.Error(), r.Schema)
	}
	a := Action{Subject: r.Name + " " + compact.String(), Access: permit.Access{Kind: permit.External, Tool: r.Name, Arguments: compact.String()}}
	if r.ReadOnly {
		a.Access.Kind = permit.Lookup
	}
	a.Run = func(ctx context.Context) (Result, error) {
		result, err := r.Call(ctx, compact.Bytes())
		if !env.Images && len(result.Images) > 0 {
			result.Text, result.Images = result.Text+"\n[this model takes no images]", nil
		}
		return result, err
	}
	return a, nil
}

// maxSchemaNodes bounds a schema with its references written out, and so the work of checking against it.
const maxSchemaNodes = 10_000

// conforms checks arguments against a server's schema. One that cannot be used
// safely checks nothing, which leaves that to the server.
func conforms(schema, arguments []byte) error {
	var (
		tree, given any // both are JSON of any shape
		parsed      jsonschema.Schema
	)
	if json.Unmarshal(schema, &tree) == nil && json.Unmarshal(arguments, &given) == nil && finite(tree, tree, new(maxSchemaNodes)) && json.Unmarshal(schema, &parsed) == nil {
		parsed.Schema = "" // the validator refuses drafts that differ in nothing that tools use
		if resolved, err := parsed.Resolve(nil); err == nil {
			return resolved.Validate(given)
		}
	}
	return nil
}

// finite reports whether a part of a schema takes no more than the nodes that are
// left. A reference to itself would overflow the validator's stack, which ends a process.
func finite(root, part any, left *int) bool {
	if *left--; *left < 0 {
		return false
	}
	ok := true
	switch v := part.(type) {
	case []any:
		for _, item := range v {
			ok = ok && finite(root, item, left)
		}
	case map[string]any:
		for key, item := range v {
			switch ref, isText := item.(string); {
			case !isText || !strings.HasPrefix(key, "$") || key == "$schema" || key == "$comment":
			case strings.EqualFold(key, "$ref") && strings.HasPrefix(ref, "#/"):
				item = root
				for step := range strings.SplitSeq(ref[2:], "/") {
					parent, _ := item.(map[string]any)
					item = parent[step]
				}
				ok = ok && item != nil && !strings.ContainsAny(ref, "~%")
			default: // any other way to refer, or to be referred to
				ok = false
			}
			ok = ok && finite(root, item, left)
		}
	}
	return ok
}
