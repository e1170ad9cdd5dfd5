package printout

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	// escape matches, as ECMA-48 has them, a control sequence, a control string
	// such as OSC, or a short escape. It is applied to one line, so that a string
	// that is never closed hides no more than that.
	escape = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\a\x1b]*\a?|[ -/]*[0-~])?`)
	// opening matches an end that the next bytes could change the meaning of.
	opening = regexp.MustCompile(`(?:\r|\x1b(?:\[[0-?]*[ -/]*|\][^\a\x1b\n]*)?)$`)
)

// maxOpening is more than the sequences that programs write take.
const maxOpening = 256

// unfinished returns how many bytes at the end of raw make sense only with those that follow.
func unfinished(raw []byte) int {
	for n := 1; n < utf8.UTFMax && n <= len(raw); n++ {
		if end := raw[len(raw)-n:]; utf8.RuneStart(end[0]) && !utf8.FullRune(end) {
			return n
		}
	}
	return len(opening.Find(raw[max(len(raw)-maxOpening, 0):]))
}

// tidy returns output as valid text without what was meant for a terminal. Of a
// line that was drawn several times, as a progress bar is, the last drawing stays.
func tidy(raw []byte) string {
	var out strings.Builder
	out.Grow(len(raw))
	for line := range bytes.Lines(raw) {
		if !bytes.ContainsAny(line, "\x1b\r\b\a\x00") {
			out.Write(line)
			continue
		}
		line, ended := bytes.CutSuffix(line, []byte("\n"))
		out.Write(overstrike(lastDrawing(line)))
		if ended {
			out.WriteByte('\n')
		}
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}

// lastDrawing returns the last part between carriage returns that shows anything.
func lastDrawing(line []byte) []byte {
	for {
		i := bytes.LastIndexByte(line, '\r')
		if shown := escape.ReplaceAll(line[i+1:], nil); i < 0 || len(bytes.TrimSpace(shown)) > 0 {
			return shown
		}
		line = line[:i]
	}
}

// overstrike obeys backspaces and drops bells. A NUL gets a symbol, or grep would take the text for a binary.
func overstrike(line []byte) (shown []byte) {
	for _, b := range line {
		switch b {
		case '\a':
		case '\b':
			_, size := utf8.DecodeLastRune(shown)
			shown = shown[:len(shown)-size]
		case 0:
			shown = append(shown, "␀"...)
		default:
			shown = append(shown, b)
		}
	}
	return shown
}
