// Package tool is what the engine knows of the tools that a model can call,
// and their registry. The built-in tools are in package builtin.
package tool

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"hearth/engine/goal"
	"hearth/engine/permit"
	"hearth/engine/provider"
	"hearth/workspace"
)

// A Tool is something that a model can call.
type Tool struct {
	Name        string
	Description string
	Params      []Param
	// ReadOnly calls run in parallel with their read-only neighbours.
	ReadOnly bool
	// Prepare works out what a call would do, and does none of it. The
	// arguments have been checked against Params.
	Prepare func(ctx context.Context, env Env, arguments string) (Action, error)
}

// Env is what a call may use of its session.
type Env struct {
	Workspace workspace.Workspace
	// Seen returns the stamp of a file as the model last saw it, or "".
	Seen func(path string) string
	// Encoding returns the encoding that the model last named for a file, or "". It is nil outside a session.
	Encoding func(path string) string
	// Approved is the Digest of the [Preview] that a person has approved for this call, if any.
	// Run then makes that change or none.
	Approved string
	// Hidden reports whether the permission rules keep a file out of searches.
	Hidden func(path string) bool
	// Guarded reports whether a rule would refuse an access, or ask about it. It
	// is for one that shows only while a call runs, such as a redirect.
	Guarded func(permit.Access) bool
	// Images says whether the model takes them.
	Images  bool
	Remotes Remotes
	// Pursuing says whether the turn has a goal.
	Pursuing bool
	// Past yields all the messages of the conversation, whatever has been cut from it since.
	Past func(context.Context) iter.Seq2[Message, error]
	// Archive holds the user's other sessions.
	Archive Archive
	// Invoked is the skill that a person has named in this turn, if any.
	Invoked string
}

// An Archive is a user's own sessions, but for the one that asks.
type Archive interface {
	// Search returns a few hits, the latest sessions first, and whether further sessions match.
	Search(ctx context.Context, text string) (hits []Hit, more bool, err error)
	// Message returns the whole of a hit.
	Message(ctx context.Context, session string, seq int64) (Message, error)
}

// ErrShared is why an [Archive] is closed.
var ErrShared = errors.New("this session has guests, who must not see the user's other sessions")

// A Hit is an event of another session that matches a search.
type Hit struct {
	Session         string
	Seq             int64
	Source, Snippet string
}

// Recall is the name of the tool that reads [Env.Past].
const Recall = "recall"

// A Message is one of a conversation's, as it was first sent.
type Message struct {
	Ref    int
	Tool   string // if it is a result
	Source string // such as "user", or a tool and its subject
	Text   string
	Images []provider.Image
}

// An Action is a call that is ready to be permitted, and then run.
type Action struct {
	// Subject is what a person is shown beside the tool's name.
	Subject string
	Access  permit.Access
	// Also holds any further accesses. The strictest verdict on all of them holds.
	Also []permit.Access
	// Question, if set, is all that the call does: a person's answer is its result.
	Question *Question
	// Task, if set, is all that the call does.
	Task *Task
	// Dir is the folder of the workspace that the call works in, if it has one.
	Dir string
	// Preview, if not nil, returns the change that Run would make.
	Preview func(context.Context) (Preview, error)
	// Run's error, like Prepare's, is for the model: it says what to try next.
	Run func(context.Context) (Result, error)
}

// A Preview is a change that has not been made yet.
type Preview struct {
	// Diff is what a person is shown. It may be cut, and a move has none.
	Diff string
	// Digest identifies the whole change.
	Digest string
}

// A Result is what a call produced.
type Result struct {
	Text   string `json:"text"`            // for the model
	Brief  string `json:"brief,omitempty"` // for a person, in a few words
	Diff   string `json:"diff,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Stamp identifies the content of the file Path, which the model has now seen.
	Path  string `json:"path,omitempty"`
	Stamp string `json:"stamp,omitempty"`
	// Encoding is the one that the call named for that file. It holds for later calls.
	Encoding string `json:"encoding,omitempty"`
	// MovedFrom is the name that Path had, if the call moved it.
	MovedFrom string `json:"moved_from,omitempty"`
	// Lines are those of that file which Text shows, if it is a reading.
	Lines *Lines `json:"lines,omitempty"`

	// Standing marks instructions, such as a skill's, which are never snipped or pruned.
	Standing bool `json:"standing,omitempty"`
	// Denies are the tools that a skill disallows for the rest of the turn, as deny rules.
	Denies []string `json:"denies,omitempty"`
	// Claim is the model's decision on its goal.
	Claim *goal.Claim `json:"claim,omitempty"`

	Images []provider.Image `json:"images,omitempty"`
	// Todos, unless nil, replaces the session's list.
	Todos *[]Todo `json:"todos,omitempty"`
	// Started are the jobs that the call has left running, and Ended those whose end it reports.
	Started []string `json:"started,omitempty"`
	Ended   []string `json:"ended,omitempty"`
}

// Lines are a run of a file's lines, or of a notebook's cells.
type Lines struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

// A Question is one that the model asks a person.
type Question struct {
	Options []string `json:"options,omitempty"`
}

// A Todo is an item of the model's own list of what to do.
type Todo struct {
	Content string     `json:"content"`
	Status  TodoStatus `json:"status"`
}

// A TodoStatus is how far a Todo has got.
type TodoStatus string

// The statuses.
const (
	Pending    TodoStatus = "pending"
	InProgress TodoStatus = "in_progress"
	Completed  TodoStatus = "completed"
)

var registry = map[string]Tool{}

// Register adds a tool. It is for a package's init function.
func Register(t Tool) { registry[t.Name] = t }

// Find returns the tool with this name.
func Find(name string) (Tool, bool) {
	t, ok := registry[name]
	return t, ok
}

// Specs describes all tools to a model, in the order of their names.
func Specs() []provider.ToolSpec {
	var specs []provider.ToolSpec
	for _, name := range slices.Sorted(maps.Keys(registry)) {
		t := registry[name]
		specs = append(specs, provider.ToolSpec{Name: name, Description: t.Description, Schema: schema(t.Params)})
	}
	return specs
}
