package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"hearth/engine/config"
	"hearth/engine/event"
	"hearth/engine/prompt"
	"hearth/engine/tool"
	"hearth/engine/words"
	"hearth/workspace"
	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

const (
	// examineTime bounds a whole report. Each part that it cuts short says so.
	examineTime = 45 * time.Second
	// crowded is the share of a window at which a prefix leaves too little for the work.
	crowded = 0.4
)

// Examine reports on all that a session in one of the user's workspaces depends on.
func (c Client) Examine(ctx context.Context, name string) []Finding {
	ctx, cancel := context.WithTimeoutCause(ctx, examineTime, fmt.Errorf("no answer within the limit of %s", examineTime))
	defer cancel()
	if _, err := workspace.CallRetrying(ctx, c.Workspace(name), wire.Hello, wire.None{}); err != nil {
		return []Finding{{Fault, "workspace.unavailable", err.Error(), "check the name with `" + SSH + " ws ls`; if the sandbox cannot start, tell an admin"}}
	}
	setup, err := c.Setup(ctx, name)
	if err != nil {
		var faults []Finding
		for fault := range strings.SplitSeq(err.Error(), "\n") {
			faults = append(faults, Finding{Fault, "config.invalid", fault, "mend that line; no turn starts until then"})
		}
		return faults
	}
	s, warnings := c.siteOf("", name, setup)
	findings := setup.examine(name)
	for _, warning := range warnings {
		findings = append(findings, Finding{Warning, "config.secret_missing", warning, "set the secret, or remove the variable"})
	}
	findings = append(findings, together(ctx,
		func(ctx context.Context) []Finding { return c.examineModels(ctx, setup.Config, s.workspace) },
		s.examinePrefix, s.examineHooks, s.examineGuards, s.examineServers, s.examinePackages, s.examineExtensions)...)
	for i, f := range findings {
		findings[i].Text = s.gate.Mask(f.Text)
	}
	return findings
}

// together runs examinations side by side, and keeps their order.
func together(ctx context.Context, examinations ...func(context.Context) []Finding) []Finding {
	results := make([][]Finding, len(examinations))
	var running sync.WaitGroup
	for i, examine := range examinations {
		running.Go(func() {
			defer panics.Handle(func(err error) { results[i] = []Finding{CheckFailed(err)} })
			results[i] = examine(ctx)
		})
	}
	running.Wait()
	return slices.Concat(results...)
}

func (s Setup) examine(name string) []Finding {
	var layers []string
	for _, source := range []config.Source{config.Builtin, config.Server, config.Package, config.User, config.Home, config.Project, config.Flag} {
		if slices.ContainsFunc(s.Config.Values(), func(v config.Value) bool { return v.Layer == source }) {
			layers = append(layers, string(source))
		}
	}
	text := "layers in effect: " + strings.Join(layers, ", ")
	if len(s.Files) > 0 {
		text += "; files read: " + strings.Join(s.Files, ", ")
	}
	findings := []Finding{{Level: Fine, Code: "config.layers", Text: text}}
	for _, fault := range s.Faults {
		if !slices.ContainsFunc(s.Config.Unmatched, func(u config.Unmatched) bool { return u.String() == fault }) {
			findings = append(findings, Finding{Warning, "config.ignored", fault, "mend or remove it"})
		}
	}
	var withheld []string
	for _, v := range s.Config.Withheld {
		withheld = append(withheld, v.Key)
	}
	if len(withheld) > 0 {
		findings = append(findings, Finding{Warning, "config.untrusted", "ignored until trusted: " + strings.Join(slices.Compact(withheld), ", "),
			fmt.Sprintf("review them with `%s trust -w %s`", SSH, name)})
	}
	return findings
}

// examinePrefix reports on instructions, skills and memory, and on the size of the prefix that they make.
func (s site) examinePrefix(ctx context.Context) []Finding {
	set, err := workspace.CallRetrying(ctx, s.workspace, wire.Instructions, wire.InstructionArgs{})
	if err != nil {
		return []Finding{{Fault, "workspace.unavailable", err.Error(), "try again"}}
	}
	library, err := libraryOf(ctx, s.workspace)
	if err != nil {
		return []Finding{{Fault, "workspace.unavailable", err.Error(), "try again"}}
	}
	remembered, _ := s.client.Memory(ctx, s.name) // it is read as the library was
	now := event.Told{Date: s.client.engine.opts.Timing.Now().Format(time.DateOnly), Mode: s.config.Mode}
	files, instructionBytes := []string{}, 0
	for _, file := range set.Files {
		now.Instructions = append(now.Instructions, event.Instructions{Path: file.Path, Dir: file.Dir, Text: file.Text})
		files, instructionBytes = append(files, fmt.Sprintf("%s (%d bytes)", file.Path, len(file.Text))), instructionBytes+len(file.Text)
	}
	findings := []Finding{
		{Level: Fine, Code: "instructions.loaded", Text: orNone(files, "none; /init writes an AGENTS.md")},
		{Level: Fine, Code: "skills.loaded", Text: fmt.Sprintf("skills and commands: %d; profiles: %d; facts: %d", len(library.Skills), len(library.Profiles), len(remembered.Facts))},
	}
	for _, reason := range set.Skipped {
		findings = append(findings, Finding{Warning, "instructions.skipped", reason, "mend or remove the file"})
	}
	for _, reason := range slices.Concat(library.Skipped, remembered.Skipped) {
		findings = append(findings, Finding{Warning, "skills.skipped", reason, "mend or remove the file"})
	}

	var listed shelf
	listed.add(event.Skills, library.Skills)
	listed.add(event.Profiles, library.Profiles)
	listed.add(event.Memory, remembered.Facts)
	now.Listed = listed.listed
	p, err := prompt.Freeze(event.Prefix{Model: event.Model{Kind: "openai"}}, tool.Specs(), s.where, now)
	if err != nil {
		return findings
	}
	total := len(p.Head.System) + len(p.Head.Tools) + len(p.Context)
	size := Finding{Level: Fine, Code: "prefix.size", Text: fmt.Sprintf("%d bytes: system text %d, tool schemas %d, instructions %d, indexes and environment %d",
		total, len(p.Head.System), len(p.Head.Tools), instructionBytes, len(p.Context)-instructionBytes)}
	if m, err := s.config.Model(""); err == nil && m.Provider.Window > 0 && float64(total/bytesPerToken) > crowded*float64(m.Provider.Window) {
		size.Level, size.Code, size.Remedy = Warning, "prefix.large", fmt.Sprintf("shorten the instructions, or use a model with a window above %d tokens", m.Provider.Window)
	}
	return append(findings, size)
}

func orNone(items []string, none string) string {
	if len(items) == 0 {
		return none
	}
	return strings.Join(items, ", ")
}

// examineHooks lists them. Running one could change something.
func (s site) examineHooks(context.Context) (findings []Finding) {
	for _, h := range s.config.Hooks {
		findings = append(findings, Finding{Level: Fine, Code: "hooks.loaded", Text: fmt.Sprintf("%s, from %s: %s", h, h.File, words.Line(h.Shown()))})
	}
	return findings
}
