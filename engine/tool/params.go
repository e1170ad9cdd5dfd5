package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Type is the JSON type of an argument.
type Type string

// The types that arguments have.
const (
	String  Type = "string"
	Integer Type = "integer"
	Boolean Type = "boolean"
)

// A Param is one argument of a tool.
type Param struct {
	Name        string `json:"-"`
	Type        Type   `json:"type"`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"-"`
}

// schema returns the JSON Schema of params, in their order: models tend to
// write arguments in the order that they read them.
func schema(params []Param) json.RawMessage {
	var properties, required []string
	for _, p := range params {
		property, _ := json.Marshal(p) // strings always encode
		properties = append(properties, fmt.Sprintf("%q:%s", p.Name, property))
		if p.Required {
			required = append(required, fmt.Sprintf("%q", p.Name))
		}
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(required, ","))
}

// Check says what is wrong with a call's arguments. An unknown or missing one
// is an error, since guessing could turn a slip into an emptied file.
func (t Tool) Check(arguments string) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal([]byte(arguments), &given); err != nil {
		return t.misuse("the arguments are not a JSON object")
	}
	for _, p := range t.Params {
		value := given[p.Name]
		delete(given, p.Name)
		absent := value == nil || string(value) == "null"
		switch {
		case absent && p.Required:
			return t.misuse(p.Name + " is missing")
		case !absent && !p.Type.holds(value):
			return t.misuse(fmt.Sprintf("%s must be of type %s", p.Name, p.Type))
		}
	}
	if len(given) > 0 {
		return t.misuse(fmt.Sprintf("there is no argument %.80q", slices.Min(slices.Collect(maps.Keys(given)))))
	}
	return nil
}

func (t Type) holds(value json.RawMessage) bool {
	switch t {
	case Integer:
		return json.Unmarshal(value, new(int32)) == nil
	case Boolean:
		return json.Unmarshal(value, new(bool)) == nil
	default:
		return json.Unmarshal(value, new(string)) == nil
	}
}

func (t Tool) misuse(problem string) error {
	var names []string
	for _, p := range t.Params {
		if p.Required {
			names = append(names, p.Name)
		} else {
			names = append(names, p.Name+"?")
		}
	}
	return fmt.Errorf("%s; call it as %s(%s)", problem, t.Name, strings.Join(names, ", "))
}

// Typed adapts a Prepare function whose arguments are a struct.
func Typed[A any](prepare func(context.Context, Env, A) (Action, error)) func(context.Context, Env, string) (Action, error) {
	return func(ctx context.Context, env Env, arguments string) (Action, error) {
		var args A
		if err := json.Unmarshal([]byte(arguments), &args); err != nil {
			return Action{}, err
		}
		return prepare(ctx, env, args)
	}
}
