package prompt

import (
	_ "embed" // for the system text
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hearth/engine/event"
	"hearth/engine/permit"
	"hearth/engine/provider"
	"hearth/workspace/sandbox"
	"hearth/workspace/wire"
)

// system is the same for every session, and so is cached across them. It must
// never hold a date, a path, a user or a project.
//
//go:embed system.md
var system string

// System returns the system text of new sessions.
func System() string { return strings.TrimSpace(system) }

// Freeze renders a session's prefix, from the most widely shared to the least.
// Of p it takes the Model, the User and the Route.
func Freeze(p event.Prefix, tools []provider.ToolSpec, where wire.Surroundings, now event.Told) (event.Prefix, error) {
	codec, err := codecOf(p.Model)
	if err != nil {
		return event.Prefix{}, err
	}
	var context strings.Builder
	// Not every vendor keeps users' caches apart. With this first, none can send
	// another's prompt to learn from the bill whether they had guessed it.
	context.WriteString("<context>\n<!-- " + p.User + " -->\n")
	own := slices.IndexFunc(append(slices.Clip(now.Instructions), event.Instructions{}), func(file event.Instructions) bool { return !strings.HasPrefix(file.Path, "~/") })
	for _, file := range now.Instructions[:own] {
		context.WriteString(instructions(file) + "\n")
	}
	context.WriteString(indexes(now.Listed))
	for _, file := range now.Instructions[own:] {
		context.WriteString(instructions(file) + "\n")
	}
	facts := environment(where, now)
	if len(now.Masks) > 0 {
		facts += "Secrets: " + describeMasks(now.Masks) + "\n"
	}
	context.WriteString("<environment>\n" + Inert(facts) + "</environment>\n</context>")

	p.System, p.Tools, p.Context, p.Told = System(), tools, context.String(), now
	p.Head = head(codec, p.Model, p)
	return p, nil
}

func environment(where wire.Surroundings, now event.Told) string {
	git := "not a repository"
	switch {
	case where.Worktree:
		git = "a worktree of your own, on branch " + where.Branch + ". Commit finished work on it, so that the user can fetch it."
	case where.Branch != "":
		git = "on branch " + where.Branch
	case where.Git:
		git = "a repository"
	}
	return fmt.Sprintf("Workspace: %s\nPlatform: %s\n%sGit: %s\nDate: %s\nMode: %s\n", where.Dir, where.Platform, machine(where), git, now.Date, describe(now.Mode))
}

// machine tells the model what it would otherwise learn from commands that fail.
func machine(where wire.Surroundings) string {
	const installs = "Installs: without root or sudo, into ~/.local; ~/.local/bin is on PATH, and npm install -g, pip install and go install work.\n"
	if where.Network == "" {
		return installs
	}
	return "Sandbox: commands can write only to the workspace, the home folder and /tmp. The user can preview any port that you serve on localhost.\n" +
		installs + map[sandbox.Network]string{
		sandbox.Proxied:   "Network: only through the proxy in HTTPS_PROXY (ssh uses it too); there is no DNS or ping, and private addresses are refused with a 403 that only an admin can lift.\n",
		sandbox.NoNetwork: "Network: none beyond localhost, so nothing can be downloaded.\n",
	}[where.Network]
}

func describe(mode permit.Mode) string {
	return string(mode) + map[permit.Mode]string{
		permit.ModePlan: ". Edits and commands are refused: investigate with the read-only tools, and answer with a plan, which the user will accept or revise.",
		permit.ModeAsk:  ". The user is asked before each edit and command; just make the call.",
		permit.ModeEdit: ". Edits apply at once. The user is asked before each command; just make the call.",
		permit.ModeAuto: ". Edits and commands run without asking.",
	}[mode]
}

func instructions(file event.Instructions) string {
	scope := ""
	if file.Dir != "" {
		scope = fmt.Sprintf(" for=%q", Inert(file.Dir)+"/")
	}
	return fmt.Sprintf("<instructions path=%q%s>\n%s\n</instructions>", Inert(file.Path), scope, Inert(file.Text))
}

var ourTags = regexp.MustCompile(`(?i)<(/?(?:context|environment|instructions|memory|note|profiles|said|skills|tools)\b)`)

// Inert keeps a file's text from closing the block that it is quoted in, or opening another.
func Inert(text string) string { return ourTags.ReplaceAllString(text, "&lt;$1") }
