package rig

import (
	"errors"
	"os/exec"
	"regexp"
	"strings"

	"hearth/engine/provider/sim"
)

// Task is what the sample project needs done.
const Task = "make the failing test pass"

var project = map[string]string{
	"go.mod":    "module stats\n\ngo 1.21\n",
	"AGENTS.md": "Run `go test ./...` after every change.\n",
	"stats.go": `// Package stats summarises samples.
package stats

import "slices"

// Median returns the middle of a sample that is not empty.
func Median(sample []float64) float64 {
	sorted := slices.Clone(sample)
	slices.Sort(sorted)
	mid := len(sorted) / 2
	return sorted[mid]
}
`,
	"stats_test.go": `package stats

import "testing"

func TestMedian(t *testing.T) {
	if got := Median([]float64{3, 1, 2}); got != 2 {
		t.Errorf("odd sample: got %v, want 2", got)
	}
	if got := Median([]float64{4, 1, 3, 2}); got != 2.5 {
		t.Errorf("even sample: got %v, want 2.5", got)
	}
}
`,
}

// PlantProject puts a small Go module with a failing test in the client's workspace.
func (c *Client) PlantProject() error {
	// The user's home is new. Lending it the build cache saves compiling the standard library again.
	cache := Run(exec.Command("go", "env", "GOCACHE")) //nolint:noctx // Run bounds it
	if cache.Status != 0 {
		return errors.New("go env: " + cache.Stderr)
	}
	var err error
	for _, config := range []string{".config", "Library/Application Support"} {
		err = errors.Join(err, writeFile(c.rig.Data("users", c.Name, "home", config, "go", "env"), "GOCACHE="+cache.Stdout))
	}
	for name, content := range project {
		err = errors.Join(err, writeFile(c.Workspace(name), content))
	}
	return err
}

var passed = regexp.MustCompile(`(?m)^ok\s+stats`)

// FixProject is the script of a model that does [Task]. Its answer follows from
// what the tools really returned.
func FixProject(r *sim.Request) sim.Reply {
	var reply sim.Reply
	switch last := r.Last().Text(); {
	case strings.Contains(last, "The user denied") || strings.HasPrefix(last, "Refused"):
		return sim.Say("Understood. I have stopped here.")
	case r.Step() == 0:
		reply = sim.Bash("go test ./...")
		reply.Reasoning, reply.Text = "I should see the failure before I touch anything.", "I'll run the tests to see what fails."
	case r.Step() == 1:
		reply = sim.Reply{Reasoning: "The even case is wrong. I need the code and its test.", Calls: []sim.Call{
			{Name: "read_file", Arguments: `{"path":"stats.go"}`},
			{Name: "grep", Arguments: `{"pattern":"Median\\(","glob":"*_test.go"}`},
		}}
	case r.Step() == 2:
		reply = sim.Use("edit_file", `{"path":"stats.go","old_string":"\treturn sorted[mid]\n",`+
			`"new_string":"\tif len(sorted)%2 == 0 {\n\t\treturn (sorted[mid-1] + sorted[mid]) / 2\n\t}\n\treturn sorted[mid]\n"}`)
		reply.Text = "`Median` returns the upper middle value of an even sample. It should average the two."
	case r.Step() == 3:
		reply = sim.Bash("go test ./...")
	case passed.MatchString(last):
		return sim.Say("The test passes now.\n\n- **Cause:** `Median` in `stats.go` ignored samples of even length.\n" +
			"- **Fix:** it averages the two middle values:\n\n```go\nreturn (sorted[mid-1] + sorted[mid]) / 2\n```\n\nChecked with `go test ./...`.")
	case r.Last().Role == "tool":
		return sim.Say("The tests did not pass:\n\n```\n" + last + "\n```")
	default:
		return sim.Say("I am a script, and that one fix is all I know. With a real model, this would be answered.")
	}
	return reply
}
