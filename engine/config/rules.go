package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/tool"
)

// foreignTools are those of Claude Code and Reasonix that Hearth lacks, in lower case.
// A guard on one holds, since nothing can call it.
var foreignTools = strings.Fields(`
	websearch powershell lsp cd monitor workflow artifact projects toolsearch sendmessage sendusermessage listagents
	enterplanmode exitplanmode enterworktree exitworktree taskcreate taskget tasklist taskupdate taskoutput taskstop
	bashoutput killshell killbash todoread croncreate crondelete cronlist schedulewakeup remotetrigger pushnotification
	listmcpresourcestool readmcpresourcetool readmcpresourcedirtool setgoal teamcreate teamdelete endconversation
	web_search bash_output kill_shell wait complete_step parallel_tasks install_skill forget`)

// ruleTools lists what a permission rule can name.
func ruleTools() []string {
	names := []string{"bash", "read", "edit", "webfetch", "memory"}
	for _, spec := range tool.Specs() {
		names = append(names, spec.Name)
	}
	return names
}

// patternless are the tools whose calls have no path, command or name for a rule's pattern to match.
var patternless = []string{"ask", "job", "recall", "todo_write", "update_goal", "use_tool"}

func (l *Layer) dialect() permit.Dialect {
	switch {
	case l.forReasonix():
		return permit.Reasonix
	case !l.isJSON():
		return permit.Dialect{}
	case l.Source == Home:
		return permit.ClaudeHome(path.Dir(l.File))
	}
	return permit.ClaudeProject
}

func (l *Layer) isJSON() bool { return strings.HasSuffix(l.File, ".json") }

// addRules reads one of the three lists.
func (l *Layer) addRules(n node) {
	for _, item := range n.items() {
		if text, ok := item.value.(string); ok {
			l.addRule(n.name, item, text)
			continue
		}
		l.refuseRule(n.name, item.errorf(`%s must be a list of rules in quotes, as in ["Bash(make test:*)"]`, n.name))
	}
}

// refuseRule reports one that cannot be read. Without an allow rule of another program's, Hearth only asks more.
func (l *Layer) refuseRule(key string, problem *Error) {
	if key == keyAllow && (l.isJSON() || l.forReasonix()) {
		l.warn(problem)
	} else {
		l.block(problem)
	}
}

func (l *Layer) addRule(key string, at node, text string) {
	parse := l.dialect().ParseGuard
	if key == keyAllow {
		parse = l.dialect().ParseAllow
	}
	rule, err := parse(text)
	if err == nil && key != keyAllow {
		err = CheckGuard(rule)
	}
	if err != nil {
		l.refuseRule(key, at.errorf("%s: %v", key, err))
		return
	}
	l.rules[key] = append(l.rules[key], rule)
	if why, fix := whyUnmatched(rule); why != "" {
		// Another program's allow rules, and its guards on its own tools, are no cause to trouble every session.
		quiet := slices.Contains(foreignTools, rule.Tool()) || key == keyAllow && l.isJSON()
		l.flag(at.errorf("%.200q never matches, since %s", text, why), fix, quiet)
	}
}

// CheckGuard says why a deny or ask rule would let through what it is plainly meant to stop.
func CheckGuard(rule permit.Rule) error {
	name := rule.Tool()
	switch meant := nearestTool(name); {
	case slices.Contains(foreignTools, name):
	case rule.HasPattern() && rule.Parameter() == "" && (slices.Contains(patternless, name) || tool.IsRemote(name)):
		return fmt.Errorf("%.200q cannot be kept, since a rule cannot look into that tool's calls; name the tool alone", rule)
	case meant != "" && (rule.HasPattern() || resembles(name, meant)):
		return fmt.Errorf("%.200q names no tool; did you mean %s? If not, remove it", rule, meant)
	}
	return nil
}

// nearestTool returns "" if a rule's name may be some tool's, and else the name that is most like it.
func nearestTool(name string) string {
	if known := ruleTools(); !slices.Contains(known, name) && !tool.IsRemote(name) && !strings.Contains(name, "*") {
		return nearest(name, append(known, "write", "agent"))
	}
	return ""
}

// whyUnmatched returns why a rule matches no call, and how to mend it. Both are "" if it can match one.
func whyUnmatched(rule permit.Rule) (why, fix string) {
	name := rule.Tool()
	switch meant := nearestTool(name); {
	case slices.Contains(foreignTools, name):
		return "Hearth has no such tool", "keep it for the agent that has one, or remove it"
	case meant != "":
		return "there is no such tool", "did you mean " + meant + "?"
	case rule.HasPattern() && rule.Parameter() == "" && (slices.Contains(patternless, name) || tool.IsRemote(name)):
		return "a rule cannot look into that tool's calls", "name the tool alone"
	case name == "bash" && slices.Contains([]string{"dangerouslyDisableSandbox", "description"}, rule.Parameter()):
		return "Hearth's bash has no such argument", "keep it for Claude Code, or remove it"
	}
	return rule.Flaw()
}
