package instruct

import (
	"regexp"
	"strings"
)

var (
	codeSpan  = regexp.MustCompile("`+[^`]*`+")
	fenceOpen = regexp.MustCompile("^(?:(```+)[^`]*|(~~~+).*)$")
	reference = regexp.MustCompile(`(?:^|[\s(])@((?:\\ |[^\s)])+)`)
)

// imports returns the paths that text names as @path, outside code.
func imports(text string) []string {
	var refs []string
	fence := "" // what opened the code block, while in one
	for line := range strings.SplitSeq(text, "\n") {
		line = strings.TrimSpace(line)
		if fence != "" {
			if strings.HasPrefix(line, fence) && strings.Trim(line, fence[:1]) == "" {
				fence = ""
			}
			continue
		}
		if m := fenceOpen.FindStringSubmatch(line); m != nil {
			fence = m[1] + m[2]
		}
		if fence != "" || !strings.Contains(line, "@") {
			continue
		}
		for _, m := range reference.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
			refs = append(refs, strings.TrimRight(strings.ReplaceAll(m[1], `\ `, " "), ".,;:!?"))
		}
	}
	return refs
}
