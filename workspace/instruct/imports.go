package instruct

import (
	"regexp"
	"strings"
)

var (
	codeSpan  = regexp.MustCompile("`[^`]*`")
	reference = regexp.MustCompile(`(?:^|[\s(])@((?:\\ |[^\s)])+)`)
)

// imports returns the paths that text names as @path, outside code.
func imports(text string) []string {
	var refs []string
	fenced := false
	for line := range strings.SplitSeq(text, "\n") {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			fenced = !fenced
		}
		if fenced || !strings.Contains(line, "@") {
			continue
		}
		for _, m := range reference.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
			refs = append(refs, strings.TrimRight(strings.ReplaceAll(m[1], `\ `, " "), ".,;:!?"))
		}
	}
	return refs
}
