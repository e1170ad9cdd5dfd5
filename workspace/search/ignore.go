package search

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"hearth/workspace/charset"
	"hearth/workspace/edit"
)

const maxIgnoreFile = 1 << 20

// An ignoreRule is one line of a .gitignore file; see gitignore(5).
type ignoreRule struct {
	base     string // the folder of its file, ending in a slash
	pattern  string
	anchored bool // it matches the path below base, not the bare name
	dirOnly  bool
	negated  bool
}

// ignoreRules are in the order that git applies them: the last match wins.
type ignoreRules []ignoreRule

// within returns the rules that hold inside dir.
func (rules ignoreRules) within(dir string) ignoreRules {
	rules = rules[:len(rules):len(rules)] // siblings share the parent's rules
	base := strings.TrimSuffix(dir, "/") + "/"
	for _, name := range []string{".git/info/exclude", ".gitignore"} {
		raw, err := edit.Load(base+name, name, maxIgnoreFile)
		if err != nil {
			continue // like git, do without a file that cannot be read
		}
		for line := range strings.SplitSeq(charset.Text(raw), "\n") {
			if rule, ok := parseIgnoreRule(base, line); ok {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// Braces are alternatives to doublestar, and plain characters to git.
var literalBraces = strings.NewReplacer("{", `\{`, "}", `\}`)

func parseIgnoreRule(base, line string) (ignoreRule, bool) {
	if !strings.HasSuffix(line, `\ `) {
		line = strings.TrimRight(line, " ")
	}
	if line == "" || line[0] == '#' {
		return ignoreRule{}, false
	}
	rule := ignoreRule{base: base}
	line, rule.negated = strings.CutPrefix(line, "!")
	line, rule.dirOnly = strings.CutSuffix(line, "/")
	rule.anchored = strings.Contains(line, "/")
	if strings.HasSuffix(line, "/**") {
		line += "/*" // what is inside the folder, not the folder itself
	}
	rule.pattern = literalBraces.Replace(strings.TrimPrefix(line, "/"))
	return rule, doublestar.ValidatePattern(rule.pattern)
}

func (rules ignoreRules) ignore(file string, isDir bool) bool {
	for i := len(rules) - 1; i >= 0; i-- {
		rule, subject := rules[i], path.Base(file)
		if rule.anchored {
			subject = strings.TrimPrefix(file, rule.base)
		}
		if (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.pattern, subject) {
			return !rule.negated
		}
	}
	return false
}
