package printout

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"hearth/workspace/disk"
	"hearth/workspace/mask"
)

// How much of some output a model gets. Failures are usually at the end.
const (
	headBytes = 6 << 10
	tailBytes = 18 << 10
)

// Digest returns the text tidied and masked, and cut to its head and tail if it is long.
// In that case spill, unless it is nil, is given the whole and says where it put it.
// That has the same lines but no masks, which belong in no file.
func (t Text) Digest(secrets *mask.Set, spill func(text string) (path string, err error)) string {
	whole := t.withoutFragments(secrets, tidy(t.Raw))
	text := secrets.Hide(whole)
	if len(text) <= headBytes+tailBytes {
		return text
	}
	head, tail := text[:boundary(text, headBytes, -1)], text[boundary(text, len(text)-tailBytes, +1):]
	note := fmt.Sprintf("%s cut: output is limited to %s", disk.Size(int64(len(text)-len(head)-len(tail))), disk.Size(headBytes+tailBytes))
	if spill != nil {
		first, last := strings.Count(head, "\n")+1, strings.Count(text[:len(text)-len(tail)-1], "\n")+1
		switch path, err := spill(whole); {
		case err != nil:
			note += fmt.Sprintf(", and the rest could not be saved (%v); filter it with grep or tail", err)
		case t.Dropped > 0:
			note += fmt.Sprintf("; grep or read lines %d-%d of %s. Another %s was dropped, as that file says", first, last, path, disk.Size(t.Dropped))
		default:
			note += fmt.Sprintf("; grep or read lines %d-%d of %s", first, last, path)
		}
	}
	return strings.TrimSuffix(head, "\n") + "\n[" + note + "]\n" + tail
}

// withoutFragments drops what may be part of a secret wherever the output was broken off.
func (t Text) withoutFragments(secrets *mask.Set, text string) string {
	if t.Interrupted {
		text = text[:len(text)-secrets.Unfinished(text)]
	}
	if t.Dropped == 0 || secrets == nil {
		return text
	}
	const maxGaps = maxSegments + 1
	var out strings.Builder
	for range maxGaps {
		at := gapLine.FindStringIndex(text)
		if at == nil {
			break
		}
		before, after := text[:at[0]], text[at[1]:]
		out.WriteString(before[:len(before)-secrets.Unfinished(before)])
		out.WriteString(text[at[0]:at[1]])
		text = after[secrets.Remainder(after):]
	}
	return out.String() + text
}

// boundary returns the nearest start of a line from an offset in one direction,
// or, if that would give up much, of a character.
func boundary(text string, at, step int) int {
	const reach = 2 << 10
	for i := range reach {
		if text[at+i*step-1] == '\n' {
			return at + i*step
		}
	}
	for !utf8.RuneStart(text[at]) {
		at += step
	}
	return at
}
