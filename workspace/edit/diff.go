package edit

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"hearth/workspace/wire"
)

const (
	// maxDiffBytes bounds the diff that a person is shown.
	maxDiffBytes = 256 << 10
	// maxPlaces bounds the changed places that a model is told.
	maxPlaces = 10
)

// Diff returns the hunks of a unified diff between two texts.
func Diff(before, after string) string { return compare(before, after).Diff }

// compare returns the part of a Change that two texts decide.
func compare(before, after string) wire.Change {
	readable := func(text string) []byte { return []byte(strings.ToValidUTF8(withLineEnd(text, "\n"), "\uFFFD")) }
	_, hunks, _ := strings.Cut(string(diff.Diff("a", readable(before), "b", readable(after))), "+++ b\n")
	c := tally(hunks)
	if len(c.Places) > maxPlaces {
		c.Places, c.MorePlaces = c.Places[:maxPlaces], len(c.Places)-maxPlaces
	}
	if c.Diff = hunks; len(hunks) > maxDiffBytes {
		end := strings.LastIndexByte(hunks[:maxDiffBytes], '\n') + 1
		c.Diff = fmt.Sprintf("%s[%d more lines: the diff is over %d KB]\n", hunks[:end], countLines(hunks[end:]), maxDiffBytes>>10)
	}
	return c
}

// tally counts the lines that hunks add and remove, and finds them in the new text.
func tally(hunks string) (c wire.Change) {
	next, changing := 0, false
	for line := range strings.Lines(hunks) {
		if (line[0] == '+' || line[0] == '-') && !changing {
			c.Places, changing = append(c.Places, wire.Place{First: next}), true
		}
		switch line[0] {
		case '@':
			_, _ = fmt.Sscanf(line[strings.IndexByte(line, '+'):], "+%d", &next)
			next, changing = max(next, 1), false // an empty text starts at 0
		case ' ':
			next, changing = next+1, false
		case '-':
			c.Removed++
		case '+':
			c.Places[len(c.Places)-1].Lines++
			c.Added++
			next++
		}
	}
	return c
}
