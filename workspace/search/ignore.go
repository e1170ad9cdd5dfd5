package search

import (
	"os"
	"path"
	"regexp"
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
	if _, err := os.Lstat(base + ".git"); err == nil {
		rules = nil // a repository within another has only its own
	}
	for _, name := range []string{".git/info/exclude", ".gitignore"} {
		raw, err := edit.Load(base+name, name, maxIgnoreFile)
		if err != nil {
			continue // like git, do without a file that cannot be read
		}
		// Not charset.Text: a lone CR is part of a name, as in macOS's "Icon\r".
		text, _ := charset.Decode(raw)
		for line := range strings.SplitSeq(text, "\n") {
			if rule, ok := parseIgnoreRule(base, strings.TrimSuffix(line, "\r")); ok {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// asDoublestar restates a pattern of git's, where braces are plain characters
// and classes have names. What is already escaped stays as it is.
var asDoublestar = strings.NewReplacer(
	`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
	"[:digit:]", "0-9", "[:xdigit:]", "0-9a-fA-F", "[:lower:]", "a-z", "[:upper:]", "A-Z",
	"[:alpha:]", "a-zA-Z", "[:alnum:]", "a-zA-Z0-9", "[:blank:]", " \t", "[:space:]", " \t-\r",
)

// trailingSpaces matches the spaces that end a line, and captures escapes so that they are kept.
var trailingSpaces = regexp.MustCompile(`(\\.)| +$`)

func parseIgnoreRule(base, line string) (ignoreRule, bool) {
	line = trailingSpaces.ReplaceAllString(line, "$1")
	if line == "" || line[0] == '#' {
		return ignoreRule{}, false
	}
	rule := ignoreRule{base: bytewise(base)}
	line, rule.negated = strings.CutPrefix(line, "!")
	line, rule.dirOnly = strings.CutSuffix(line, "/")
	rule.anchored = strings.Contains(line, "/")
	if strings.HasSuffix(line, "/**") {
		line += "/*" // what is inside the folder, not the folder itself
	}
	rule.pattern = asDoublestar.Replace(bytewise(strings.TrimPrefix(line, "/")))
	return rule, doublestar.ValidatePattern(rule.pattern)
}

// bytewise makes a character of each byte, since git's ? and [ ] match one byte.
func bytewise(text string) string {
	runes := make([]rune, len(text))
	for i := range runes {
		runes[i] = rune(text[i])
	}
	return string(runes)
}

func (rules ignoreRules) ignore(file string, isDir bool) bool {
	file = bytewise(file)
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
