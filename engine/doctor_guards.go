package engine

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/skill"
	"hearth/engine/tool"
)

// serverInName finds the server or the extension that a rule or a hook's matcher names outright.
var serverInName = regexp.MustCompile(`(?i)(?:^|[|^(, ])((?:mcp|ext)__[\w-]+?)(?:__|$|[|, ])`)

// examineGuards reports the rules and hooks that no call can match.
func (s site) examineGuards(ctx context.Context) (findings []Finding) {
	flag := func(text, remedy string) {
		findings = append(findings, Finding{Warning, "config.never_matches", text, remedy})
	}
	for _, u := range s.config.Unmatched {
		flag(u.Problem, u.Fix)
	}
	guards := slices.Concat(s.config.Rules.Deny, s.config.Rules.Ask)
	owners := s.remoteOwners()
	checkOwners := func(what, text string) {
		for _, m := range serverInName.FindAllStringSubmatch(text, -1) {
			if !slices.Contains(owners, strings.ToLower(m[1])) {
				flag(fmt.Sprintf("%s never matches %s, since there is no such server or extension here", what, m[1]),
					"correct the name, or remove it; there are: "+orNone(owners, "none"))
			}
		}
	}
	for _, rule := range guards {
		checkOwners("the rule "+rule.String(), rule.Tool())
	}
	for _, h := range slices.Concat(s.config.Hooks, s.config.UntrustedHooks) {
		checkOwners(fmt.Sprintf("the %s hook of %s", h, h.File), h.Matcher)
	}
	library, err := s.client.Library(ctx, s.name)
	if err != nil { // examinePrefix reports it
		return findings
	}
	for _, rule := range guards {
		if kind := unknownName(rule, library); kind != "" {
			flag(fmt.Sprintf("the rule %s never matches, since there is no such %s", rule, kind),
				fmt.Sprintf("correct the name, or remove it; `%s skills -w %s` lists them", SSH, s.name))
		}
	}
	return findings
}

// remoteOwners lists the servers and extensions as rules name them, in lower case.
func (s site) remoteOwners() (owners []string) {
	add := func(of, name string) {
		owners = append(owners, strings.ToLower(strings.TrimSuffix(tool.RemoteName(of, name, ""), "__")))
	}
	for _, server := range slices.Concat(s.config.Servers, s.config.WithheldServers) {
		add(tool.OfServer, server.Name)
	}
	for _, p := range s.packages {
		if p.Sidecar != nil {
			add(tool.OfExtension, p.Name)
		}
	}
	return owners
}

// unknownName returns "profile" or "skill" if a rule is about one that the library lacks.
func unknownName(rule permit.Rule, library skill.Library) string {
	entries, kind := library.Skills, "skill"
	switch rule.Tool() {
	case "skill":
	case "task":
		entries, kind = library.AllProfiles(), "profile"
	default:
		return ""
	}
	called, _ := tool.Find(rule.Tool())
	if slices.ContainsFunc(called.Params, func(p tool.Param) bool { return p.Name == rule.Parameter() }) {
		return ""
	}
	for _, e := range entries {
		if rule.Touches(permit.Access{Kind: permit.Inert, Tool: rule.Tool(), Path: e.Name,
			Written: cmp.Or(e.Alias, e.Name)}) {
			return ""
		}
	}
	return kind
}
