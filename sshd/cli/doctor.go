package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"hearth/engine"
	"hearth/keys"
	"hearth/workspace/sandbox"
)

// examine is [admin.Desk.Examine]. A user is told what holds for them, and whoever runs the server all of it.
func (h *host) examine(ctx context.Context, user string) []engine.Finding {
	if h.broken != nil {
		return []engine.Finding{{Level: engine.Fault, Code: "config.invalid", Text: h.broken.Error(), Remedy: "mend that; the server does not start until then"}}
	}
	findings := slices.Concat(h.examineSandbox(user), h.examineLimits(user))
	if user != "" {
		return findings
	}
	own := []engine.Finding{{Level: engine.Fine, Code: "config.layers", Text: version() + ", with the data folder " + h.dir}}
	for _, warning := range h.now.Load().Warnings {
		own = append(own, warn("config.ignored", warning, "mend or remove it"))
	}
	return slices.Concat(own, findings, h.examineUsers(), h.examineToolchains(), h.examineHosts(ctx), h.desk.Engine.ExamineModels(ctx))
}

func warn(code, text, remedy string) engine.Finding {
	return engine.Finding{Level: engine.Warning, Code: code, Text: text, Remedy: remedy}
}

func (h *host) examineSandbox(user string) []engine.Finding {
	switch place, elsewhere := h.place(user); {
	case elsewhere && user == "":
		return nil
	case elsewhere && place.Sandbox == nil:
		return []engine.Finding{{Level: engine.Fine, Code: "host.placed", Text: "you work on the host " + place.Name + ", with no sandbox inside it"}}
	case elsewhere:
		return []engine.Finding{{Level: engine.Fine, Code: "host.placed", Text: "you work on the host " + place.Name + ", in a sandbox"}}
	}
	box := h.workers.Sandbox
	if box == nil {
		why, remedy := `sandbox.mode is "none"`, "remove that line from the server's config"
		if h.unconfined != nil {
			why, remedy = h.unconfined.Error(), sandbox.Advice()
		}
		return []engine.Finding{warn("sandbox.none", "there is no sandbox, so commands can do all that the server's account can: "+why, remedy)}
	}
	findings := []engine.Finding{{Level: engine.Fine, Code: "sandbox.ready", Text: fmt.Sprintf("namespaces and seccomp, with network = %q", box.Network)}}
	if box.Network == sandbox.HostNetwork {
		findings = append(findings, warn("sandbox.host_network", "all users share the host's ports and can reach its private addresses", `set network = "proxy" under [sandbox]`))
	}
	if !h.inside.Guarded {
		return append(findings, warn("sandbox.no_landlock", "without Landlock, the agent's commands can write to all of their user's workspaces", "use Linux 5.19 or later, with landlock among its security modules"))
	}
	return append(findings, engine.Finding{Level: engine.Fine, Code: "sandbox.landlock", Text: "the agent's commands write only to their workspace, the home folder and /tmp"})
}

func (h *host) examineLimits(user string) (findings []engine.Finding) {
	limits, box := h.now.Load().Limits(user), h.desk.Workers.Host(user).Sandbox
	if limits.Memory > 0 && h.elsewhere(user) {
		findings = append(findings, warn("limits.memory_not_enforced", "limits.memory holds only on the server's own machine", "limit the account or the pod on the other host"))
	} else if limits.Memory > 0 && (box == nil || box.Cgroup == nil) {
		findings = append(findings, warn("limits.memory_not_enforced", "limits.memory needs a sandbox and a cgroup, and this process lacks one", "run the server as a systemd service with Delegate=yes"))
	}
	if limits.Processes > 0 && box == nil {
		findings = append(findings, warn("limits.processes_not_enforced", "limits.processes holds only in a sandbox", "see sandbox.none"))
	}
	if limits.Disk > 0 {
		findings = append(findings, warn("limits.disk_soft", "limits.disk is kept by scanning, so it stops accidents and no more", "for a hard bound, give the users' folder a volume of its own"))
	}
	return findings
}

func (h *host) examineUsers() []engine.Finding {
	users, err := h.keys.Users()
	findings := []engine.Finding{{Level: engine.Fine, Code: "users.listed", Text: fmt.Sprint("users: ", len(users))}}
	if !slices.ContainsFunc(users, func(u keys.User) bool { return !u.Disabled }) {
		findings[0] = warn("users.none", "nobody can log in", "add someone with: hearth invite NAME --admin")
	}
	for _, u := range users {
		err = errors.Join(err, errors.Join(u.Refused...))
	}
	if err != nil {
		findings = append(findings, warn("users.damaged", err.Error(), "mend or remove that"))
	}
	return findings
}

func (h *host) examineToolchains() (findings []engine.Finding) {
	if h.elsewhere("") {
		return nil
	}
	if _, err := exec.LookPath("git"); err != nil {
		findings = append(findings, warn("host.no_git", "git is not installed, so pushes, clones, worktrees and plugins from URLs fail", "install git"))
	}
	if unseen := h.unseen(); h.workers.Sandbox != nil && len(unseen) > 0 {
		findings = append(findings, warn("sandbox.path_unseen", "sandboxes lack these folders of the PATH: "+strings.Join(unseen, ", "), "add those that hold toolchains to sandbox.mounts"))
	}
	return findings
}
