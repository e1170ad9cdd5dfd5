package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/tool"
)

const (
	maxTodos   = 50
	maxOptions = 9 // so that one key picks any
	// maxItemBytes bounds a todo or an option, which must fit a list.
	maxItemBytes     = 300
	maxQuestionBytes = 4 << 10
)

// These two work on the session itself, and need no worker.
func init() {
	register(tool.Tool{Name: "todo_write", ReadOnly: true, Prepare: tool.Typed(todoWrite), Params: []tool.Param{
		{Name: "todos", Type: tool.Array, Required: true, Fields: []tool.Param{
			{Name: "content", Type: tool.String, Required: true},
			{Name: "status", Type: tool.String, Required: true, Enum: []string{string(tool.Pending), string(tool.InProgress), string(tool.Completed)}},
		}},
	}})
	register(tool.Tool{Name: "ask", Prepare: tool.Typed(ask), Params: []tool.Param{
		{Name: "question", Type: tool.String, Required: true},
		{Name: "options", Type: tool.Array},
	}})
}

func checkItem(what string, i int, text string) error {
	if strings.TrimSpace(text) == "" || len(text) > maxItemBytes {
		return fmt.Errorf("%s %d must be a short phrase, within the limit of %d bytes", what, i+1, maxItemBytes)
	}
	return nil
}

type todoArgs struct {
	Todos []tool.Todo `json:"todos"`
}

func todoWrite(_ context.Context, _ tool.Env, args todoArgs) (tool.Action, error) {
	if len(args.Todos) > maxTodos {
		return tool.Action{}, fmt.Errorf("the list is over the limit of %d todos; merge some", maxTodos)
	}
	done := 0
	for i, todo := range args.Todos {
		if err := checkItem("todo", i, todo.Content); err != nil {
			return tool.Action{}, err
		}
		if todo.Status == tool.Completed {
			done++
		}
	}
	a := tool.Action{Access: permit.Access{Kind: permit.Inert}}
	if i := slices.IndexFunc(args.Todos, func(t tool.Todo) bool { return t.Status == tool.InProgress }); i >= 0 {
		a.Subject = args.Todos[i].Content
	}
	a.Run = func(context.Context) (tool.Result, error) {
		brief := fmt.Sprintf("%d of %d done", done, len(args.Todos))
		return tool.Result{Text: "Saved: " + brief + ".", Brief: brief, Todos: &args.Todos}, nil
	}
	return a, nil
}

type askArgs struct {
	Question string   `json:"question"`
	Options  []string `json:"options"`
}

func ask(_ context.Context, _ tool.Env, args askArgs) (tool.Action, error) {
	switch {
	case strings.TrimSpace(args.Question) == "" || len(args.Question) > maxQuestionBytes:
		return tool.Action{}, fmt.Errorf("the question must be a few sentences, within the limit of %d KB", maxQuestionBytes>>10)
	case len(args.Options) > maxOptions:
		return tool.Action{}, fmt.Errorf("there are more options than the limit of %d; keep the likeliest, since the user can write another", maxOptions)
	}
	var err error
	for i, option := range args.Options {
		err = errors.Join(err, checkItem("option", i, option))
	}
	return tool.Action{Subject: args.Question, Access: permit.Access{Kind: permit.Inert}, Question: &tool.Question{Options: args.Options}}, err
}
