package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"hearth/engine"
	"hearth/engine/config"
	"hearth/keys"
	"hearth/workspace"
	"hearth/workspace/panics"
	"hearth/workspace/remote"
)

// examineHosts starts the worker of each user who is placed on a host: nothing less tells.
func (h *host) examineHosts(ctx context.Context) []engine.Finding {
	now := h.now.Load()
	users, _ := h.keys.Users() // examineUsers reports any that are damaged
	findings := make([][]engine.Finding, len(now.Hosts))
	var examining sync.WaitGroup
	for i, entry := range now.Hosts {
		var placed []string
		for _, u := range users {
			if on, _ := now.HostOf(u.Name); on.Name == entry.Name && !u.Disabled {
				placed = append(placed, u.Name)
			}
		}
		examining.Go(func() {
			defer panics.Handle(func(err error) { findings[i] = []engine.Finding{engine.CheckFailed(err)} })
			findings[i] = append(h.examineHost(ctx, entry, placed), h.examinePlacing(entry, placed, users)...)
		})
	}
	examining.Wait()
	return slices.Concat(findings...)
}

func (h *host) examineHost(ctx context.Context, entry config.Host, placed []string) []engine.Finding {
	if len(placed) == 0 {
		return []engine.Finding{warn("host.unused", "no user works on the host "+entry.Name+", so it was not tried", "add the users that it names")}
	}
	faults := make([]error, len(placed))
	var trying sync.WaitGroup
	for i, user := range placed {
		machine := h.desk.Workers.Machine(user)
		machine.Insist()
		trying.Go(func() {
			defer panics.AsError(&faults[i])
			faults[i] = machine.Reach(ctx)
		})
	}
	trying.Wait()
	var findings []engine.Finding
	for i, err := range faults {
		if err != nil && !slices.ContainsFunc(faults[:i], func(other error) bool { return other != nil && other.Error() == err.Error() }) {
			findings = append(findings, engine.Finding{
				Level: engine.Fault, Code: "host.unreachable", Text: fmt.Sprintf("for %s, %v", placed[i], err), Remedy: "mend that; their sessions wait until then",
			})
		}
	}
	if findings == nil {
		findings = []engine.Finding{{Level: engine.Fine, Code: "host.ready", Text: fmt.Sprintf("%s runs the workers of %s", entry.Name, strings.Join(placed, ", "))}}
	}
	return findings
}

func (h *host) examinePlacing(entry config.Host, placed []string, users []keys.User) (findings []engine.Finding) {
	apart := slices.ContainsFunc(entry.Command, func(arg string) bool { return strings.Contains(arg, remote.UserMark) })
	if entry.Sandbox == config.SandboxNone && len(placed) > 1 && !apart {
		findings = append(findings, warn("host.no_sandbox", "the users of "+entry.Name+" share one account there, with no sandbox, so they can read each other's files",
			`remove sandbox = "none", or give each a host of their own`))
	}
	for _, name := range entry.Users {
		if name != config.Everyone && !slices.ContainsFunc(users, func(u keys.User) bool { return u.Name == name }) {
			findings = append(findings, warn("host.unknown_user", fmt.Sprintf("the host %s names %s, who is not a user yet", entry.Name, name), "invite them, or mend the name"))
		}
	}
	for _, user := range placed {
		work := filepath.Join(h.workers.Dir, user, "work")
		workspaces, _ := os.ReadDir(work)
		if files, _ := os.ReadDir(filepath.Join(work, workspace.Main)); len(workspaces) > 1 || len(files) > 0 {
			findings = append(findings, warn("host.files_left", fmt.Sprintf("%s works on %s, but has workspaces in %s", user, entry.Name, work),
				"a user's files do not move by themselves; copy home, work and state to the host, and then remove them here"))
		}
	}
	return findings
}
