package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hearth/engine/event"
	"hearth/engine/words"
	"hearth/workspace"
	"hearth/workspace/wire"
)

// What a person does directly in a workspace, beside the agent.

const (
	execTimeout                = 10 * time.Minute
	maxExecBytes               = 16 << 10 // of a command, and of what the model gets of its output
	maxNoteName, maxNoteSuffix = 5, 100
)

// Exec runs the owner's own command in a session's workspace. Its output goes in the
// log, and to the model with the next request. watch gets its last lines as it runs.
func (c Client) Exec(ctx context.Context, id, command string, watch func(tail string)) error {
	if command = strings.ToValidUTF8(strings.TrimSpace(command), "\uFFFD"); command == "" || len(command) > maxExecBytes {
		return fmt.Errorf("give a command, within the limit of %d KB", maxExecBytes>>10)
	}
	s, err := c.reach(ctx, id, executing)
	if err != nil {
		return err
	}
	setup, err := c.Setup(ctx, s.Workspace)
	if err != nil {
		return err
	}
	at, _ := c.siteOf(s.ID, s.Workspace, setup)
	o, err := at.workspace.Watched(watch).Run(ctx, wire.RunArgs{Command: command, Timeout: execTimeout})
	if err != nil {
		return err
	}
	ran := event.Executed{Command: command, By: c.user, Output: words.Ends(strings.TrimRight(o.Output, "\n"), maxExecBytes)}
	switch {
	case o.TimedOut:
		ran.Failure = "killed at the limit of " + execTimeout.String()
	case o.Cancelled:
		ran.Failure = "interrupted"
	case o.Status != 0:
		ran.Failure = fmt.Sprint("exit ", o.Status)
	}
	return c.enter(s.ID, executing, func(s *session) error { return s.append(ran) })
}

// Note keeps a line of the user's as a fact about a workspace, and says where.
func (c Client) Note(ctx context.Context, in, text string) (string, error) {
	remembered, err := c.Memory(ctx, in)
	if err != nil {
		return "", err
	}
	first := strings.Fields(text)
	stem := wire.EntryName(fmt.Sprintf("%.40s", strings.Join(first[:min(len(first), maxNoteName)], " ")))
	for n := 1; n <= maxNoteSuffix; n++ {
		name := strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%s-%d", stem, n), "-"), "-1")
		if _, taken := remembered.Facts.Find(name); taken {
			continue
		}
		fact, err := remembered.Complete(wire.Fact{Name: name, Description: fmt.Sprintf("%.150s", words.Flatten(text)), Type: "feedback", Body: text})
		if err != nil {
			return "", err
		}
		return remembered.Remember(ctx, fact)
	}
	return "", fmt.Errorf("%d notes start with those words, which is the limit; begin this one another way", maxNoteSuffix)
}

// Suggest returns the files of a workspace that best fit some letters of a path.
func (c Client) Suggest(ctx context.Context, in, query string) ([]string, error) {
	found, err := workspace.CallRetrying(ctx, c.Workspace(in), wire.Suggest, wire.PatternArgs{Pattern: query})
	return found.Names[:min(len(found.Names), wire.MaxSuggestions)], err
}

// A Glance is how a workspace stands, for a status line.
type Glance struct {
	Branch string
	Jobs   int   // that run in it
	Ports  []int // that any of the user's processes listen on
}

// Glance looks at one of the user's workspaces.
func (c Client) Glance(ctx context.Context, in string) (g Glance, _ error) {
	where, err := workspace.CallRetrying(ctx, c.Workspace(in), wire.Survey, wire.None{})
	if err != nil {
		return g, err
	}
	jobs, err := workspace.Call(ctx, c.Machine(), wire.Jobs, wire.JobsArgs{})
	for _, j := range jobs {
		if j.State == wire.JobRunning && j.Workspace == in {
			g.Jobs++
		}
	}
	status, failure := workspace.Call(ctx, c.Machine(), wire.Inspect, wire.None{})
	for _, p := range status.Ports {
		g.Ports = append(g.Ports, p.Port)
	}
	g.Branch = where.Branch
	return g, errors.Join(err, failure)
}
