package event

import (
	"slices"

	"hearth/engine/goal"
	"hearth/engine/permit"
)

// A Role is what a session does for its parent.
type Role string

// The roles.
const (
	Subagent Role = "subagent"
	Planner  Role = "planner"
)

// Parentage places a session that works for another. It takes its mode and its
// budget from Root as they are at each step, so it is never more permitted.
type Parentage struct {
	Parent string `json:"parent"`
	Root   string `json:"root"`
	Depth  int    `json:"depth"` // from 1
	// Only holds a list of rules for each profile above it that has one. All must cover what it does.
	Only     [][]string `json:"only,omitempty"`
	ReadOnly bool       `json:"read_only,omitempty"`
	// Denied are the deny rules of the profiles and skills above it, and FreestMode is their limit on its mode.
	Denied     []string    `json:"denied,omitempty"`
	FreestMode permit.Mode `json:"freest_mode,omitempty"`
}

// Delegated gives work to a child session. It is stored before the child has it,
// so no crash can give it twice.
type Delegated struct {
	Child string `json:"child"`
	Role  Role   `json:"role"`
	// Call is the one that gave a subagent its task. Unless that is in the Background, the answer is its result.
	Call       Call `json:"call,omitzero"`
	Background bool `json:"background,omitempty"`
	// Turn is the child's that does the work, and After its last event before that.
	Turn  int   `json:"turn"`
	After int64 `json:"after,omitempty"`
}

// A Report is what has happened in a child since the last one.
type Report struct {
	Child string `json:"child"`
	UpTo  int64  `json:"up_to"` // its last event that this covers
	Spent Totals `json:"spent,omitzero"`
	Tally Tally  `json:"tally,omitzero"` // of the same requests; read it with [Report.Tallied]
	// Asking are the numbers of its requests that still wait.
	Asking []int    `json:"asking,omitempty"`
	End    *TurnEnd `json:"end,omitempty"`
	// Last means that neither it nor a child of its own has more to report.
	Last bool `json:"last,omitempty"`
}

// Settles reports whether a request was this child's, and no longer waits.
func (r Report) Settles(a Approval) bool {
	return a.From.Child == r.Child && !slices.Contains(r.Asking, a.From.N)
}

// An Origin is who raised an [Approval], if not the turn: a child, with its own number for it, or an extension.
type Origin struct {
	Child     string `json:"child,omitempty"`
	N         int    `json:"n,omitempty"`
	Extension string `json:"extension,omitempty"`
}

// A Pursuit is what a goal needs beside its [goal.Goal], which lists show.
type Pursuit struct {
	// Text is the goal, and what people have added to it.
	Text  string `json:"text"`
	Since int64  `json:"since"` // the event that started it
	// Claim is the model's decision on this round, until a Round settles it.
	Claim *goal.Claim `json:"claim,omitempty"`
	// Unplanned means that a planner, if there is one, should be asked.
	Unplanned bool `json:"unplanned,omitempty"`
}

// A Round ends one of a goal's.
type Round struct {
	goal.Round
	Tree string `json:"tree,omitempty"` // the files then, if the goal has changed any
}

// Checked is a run of a goal's check.
type Checked struct {
	Command string `json:"command"`
	Failure string `json:"failure,omitempty"` // such as "exit status 1"
	Output  string `json:"output,omitempty"`
}

// Reminded asks for the decision that a round has ended without.
type Reminded struct{}

func (Delegated) Type() string { return "delegated" }
func (Report) Type() string    { return "report" }
func (Round) Type() string     { return "round" }
func (Checked) Type() string   { return "checked" }
func (Reminded) Type() string  { return "reminded" }
