package permit

import (
	"path"
	"strings"
)

// printers are the common programs that print what is in the files that they are given.
// The value says whether the first operand is a pattern or a script, and so no file.
var printers = map[string]bool{
	"cat": false, "tac": false, "nl": false, "head": false, "tail": false, "less": false, "more": false, "bat": false,
	"cut": false, "sort": false, "uniq": false, "diff": false, "strings": false,
	"od": false, "xxd": false, "hexdump": false, "base64": false,
	"grep": true, "egrep": true, "fgrep": true, "rg": true, "sed": true, "awk": true, "jq": true, "yq": true,
}

// PrintedFiles returns the paths that a shell line plainly reads out: the operands of programs
// such as cat and grep, and redirected input. It catches a slip, and not a line that hides what it reads.
func PrintedFiles(command string) []string { return parseLine(command).printed }

// notePrinted adds the files that one simple command prints.
func (l *line) notePrinted(words []word) {
	if len(words) == 0 {
		return
	}
	patternFirst, prints := printers[path.Base(words[0].text)]
	if !prints {
		return
	}
	for _, w := range words[1:] {
		switch {
		case strings.HasPrefix(w.text, "-"), strings.Trim(w.text, "0123456789") == "": // an option, or its number
		case patternFirst:
			patternFirst = false
		default:
			l.printed = append(l.printed, w.text)
		}
	}
}
