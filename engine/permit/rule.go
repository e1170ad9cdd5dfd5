package permit

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"hearth/workspace/glob"
)

// A Rule is Tool, Tool(glob), Bash(prefix:*) or WebFetch(domain:name).
// All the tools of a server are mcp__SERVER or mcp__SERVER__*, and those of an extension ext__NAME.
type Rule struct {
	text      string
	tool      string // in lower case
	pattern   string // empty for every call of the tool
	command   *regexp.Regexp
	workspace string // see [Rules.Within]
}

// Characters that a pattern must escape to mean themselves.
const (
	commandSpecials = `\*`
	pathSpecials    = `\*?[]{}`
)

var ruleSyntax = regexp.MustCompile(`(?s)^([\w-]+?)(?:__\*)?\s*(?:\((.*)\))?$`)

// aliases are the names that other agents give to tools.
var aliases = map[string]string{
	"write": "edit", "multiedit": "edit", "notebookedit": "notebook_edit", "shell": "bash", "web_fetch": "webfetch",
	"todowrite": "todo_write", "askuserquestion": "ask", "agent": "task",
}

// ParseRule reads a rule.
func ParseRule(text string) (Rule, error) {
	text = strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD"))
	m := ruleSyntax.FindStringSubmatch(text)
	if m == nil || strings.HasSuffix(text, ")") && strings.TrimSpace(m[2]) == "" {
		return Rule{}, fmt.Errorf(`%q is not a rule; write one like "Bash(make test:*)", "Edit(src/**)" or "Read"`, text)
	}
	r := Rule{text: text, tool: strings.ToLower(m[1]), pattern: strings.TrimSpace(m[2])}
	if alias, ok := aliases[r.tool]; ok {
		r.tool = alias
	}
	if r.pattern == "*" {
		r.pattern = ""
	}
	if r.tool == "bash" {
		var err error
		if r.command, err = commandPattern(r.pattern); err != nil {
			return Rule{}, errors.New("a Bash rule is too long; shorten it to a prefix that ends in :*")
		}
		return r, nil
	}
	if r.tool == "webfetch" && r.pattern != "" {
		var ok bool
		if r.pattern, ok = parseDomain(r.pattern); !ok {
			return Rule{}, fmt.Errorf(`%q names no domain; write one like "WebFetch(domain:example.com)" or "WebFetch(domain:*.example.com)"`, text)
		}
		return r, nil
	}
	if err := glob.Check(r.pattern); err != nil {
		return Rule{}, fmt.Errorf("%.200q %w", text, err)
	}
	return r, nil
}

func (r Rule) String() string { return r.text }

// Tool returns the tool or kind that the rule names, in lower case.
func (r Rule) Tool() string { return r.tool }

// RuleFor returns the rule that allows exactly this access and no other,
// except that the rule for a folder covers what is in it, and that for a server's tool any arguments.
func RuleFor(a Access) string {
	if a.Kind == Bash {
		return "Bash(" + escape(strings.TrimSpace(a.Command), commandSpecials) + ")"
	}
	if a.Kind == External || a.Kind == Lookup {
		return a.Tool
	}
	if a.Kind == WebFetch {
		return "WebFetch(domain:" + canonicalHost(a.Host) + ")"
	}
	anchored := a.Path
	if !a.Outside {
		anchored = "./" + anchored
	}
	pattern := escape(anchored, pathSpecials)
	if last, size := utf8.DecodeLastRuneInString(pattern); unicode.IsSpace(last) {
		pattern = pattern[:len(pattern)-size] + "[" + string(last) + "]" // or it would be trimmed
	}
	return string(a.Kind) + "(" + pattern + ")"
}

func escape(text, specials string) string {
	var out strings.Builder
	for _, c := range text {
		if strings.ContainsRune(specials, c) {
			out.WriteByte('\\')
		}
		out.WriteRune(c)
	}
	return out.String()
}

func (r Rule) names(a Access) bool {
	if a.Kind == External || a.Kind == Lookup { // by its own name, or its server's
		name := strings.ToLower(a.Tool)
		return r.tool == name || r.tool == "use_tool" || strings.Count(r.tool, "__") == 1 && strings.HasPrefix(name, r.tool+"__")
	}
	return r.tool == strings.ToLower(string(a.Kind)) || r.tool == a.Tool
}

// matchesPath follows .gitignore: a pattern without a slash matches a name at
// any depth, and a match on a folder covers what is in it.
func (r Rule) matchesPath(file string) bool {
	pattern := strings.TrimSuffix(r.pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	if pattern = path.Clean(pattern); path.IsAbs(pattern) && !path.IsAbs(file) {
		file = path.Join(r.workspace, file)
	}
	if file == "." { // is no name, so a pattern such as .* says nothing of it
		return pattern == "." || strings.Trim(pattern, "*/") == ""
	}
	return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
}

func (r Rule) matchesCommand(command string) bool {
	return r.command != nil && r.command.MatchString(command)
}

// mayExpandToMatch reports whether a reading agrees with the rule up to an
// expansion, as "git $verb" does with "git push". An expansion is not taken for
// an option, or a rule about "rm -rf" would stop every "rm $file".
func (r Rule) mayExpandToMatch(reading word) bool {
	fixed, _, _ := strings.Cut(r.pattern, "*")
	rest, agrees := strings.CutPrefix(strings.TrimRight(fixed, ": "), reading.text[:reading.known])
	return reading.open && reading.known > 0 && agrees && rest != "" && rest[0] != '-'
}

// commandPattern compiles a pattern in which * is any text, and a final :* or
// lone * is any further arguments, or none.
func commandPattern(pattern string) (*regexp.Regexp, error) {
	pattern, prefix := strings.CutSuffix(pattern, ":*")
	if !prefix {
		pattern, prefix = strings.CutSuffix(pattern, " *")
	}
	expr := []byte(`(?s)^`)
	for i := 0; i < len(pattern); i++ {
		switch {
		case pattern[i] == '*':
			expr = append(expr, ".*"...)
			continue
		case pattern[i] == '\\' && i+1 < len(pattern) && strings.IndexByte(commandSpecials, pattern[i+1]) >= 0:
			i++
		}
		expr = append(expr, regexp.QuoteMeta(pattern[i:i+1])...)
	}
	if prefix {
		expr = append(expr, `(?: .*)?`...)
	}
	return regexp.Compile(string(expr) + "$")
}
