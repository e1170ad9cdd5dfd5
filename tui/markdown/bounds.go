package markdown

import (
	"regexp"
	"strings"

	"hearth/workspace/fence"
)

// Rendering takes cubic time in the depth of lists and quotes, and parsing quadratic time in links.
const (
	maxBytes   = 64 << 10
	maxNesting = 16
	maxLinks   = 500
)

// opening is the marks of the lists and quotes that a line starts with.
var opening = regexp.MustCompile(`^(?:[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t]))+`)

// Tractable reports whether text is worth reading as Markdown. Any other is shown as it is.
func Tractable(text string) bool {
	if len(text) > maxBytes {
		return false
	}
	var f fence.Fence
	links := 0
	for line := range strings.Lines(text) {
		if f.Holds(line) {
			continue
		}
		marks := opening.FindString(line) // a level takes a > or two columns
		depth := (len(marks) + strings.Count(marks, ">") - strings.Count(marks, "> ") + 3*strings.Count(marks, "\t")) / 2
		if links += strings.Count(line, "]("); depth > maxNesting || links > maxLinks {
			return false
		}
	}
	return true
}
