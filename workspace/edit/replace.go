package edit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hearth/workspace/mask"
	"hearth/workspace/wire"
)

// A span is the bytes text[start:end].
type span struct{ start, end int }

// replace makes a replacement in text, and counts its places. Line ends in the old
// text match either kind; those in the new take the kind of the line they land on.
// An undecoded text is bytes in an encoding that nobody has named.
// The text has its secrets masked, and no match takes only part of a mask.
func replace(text string, r wire.Replacement, secrets *mask.Set, undecoded bool) (string, int, error) {
	old, fresh, all := withLineEnd(r.Old, "\n"), withLineEnd(r.New, "\n"), r.All
	switch old {
	case "":
		return "", 0, errors.New("old_string is empty; to create or replace a file, use write_file")
	case fresh:
		return "", 0, errors.New("old_string and new_string are the same, so nothing would change")
	}
	flat := withLineEnd(text, "\n")
	if !strings.Contains(flat, old) {
		old = secrets.Hide(old) // the model may know a value, such as "postgres"
	}
	spans := find(text, flat, old)
	found, splitsMask := len(spans), secrets.Splitter(text)
	spans = slices.DeleteFunc(spans, func(s span) bool { return splitsMask(s.start) || splitsMask(s.end) })
	switch first, last := strings.Index(flat, old), strings.LastIndex(flat, old); {
	case len(spans) == 0 && found > 0:
		return "", 0, errors.New("old_string starts or ends inside the mask of a secret; take in all of the mask, or none")
	case len(spans) == 0:
		return "", 0, notFound(flat, "old_string", old)
	case len(spans) > 1 && !all:
		return "", 0, fmt.Errorf("old_string matches %d times, at lines %s; add surrounding lines to pick one, or set replace_all",
			len(spans), lineNumbers(text, spans))
	case first != last && !all && found == 1:
		return "", 0, fmt.Errorf("old_string has matches that overlap, at lines %s; add surrounding lines to pick one",
			lineNumbers(flat, []span{{start: first}, {start: last}}))
	}
	var out strings.Builder
	at, ends := 0, lineEndFinder{text: text, next: -1}
	for _, s := range spans {
		if undecoded && mayBeMidCharacter(text, s.start) {
			return "", 0, fmt.Errorf("the match at line %s starts right after a byte that is not ASCII, so it may be "+
				"part of that character; %s", lineNumbers(text, []span{s}), nameEncoding)
		}
		out.WriteString(text[at:s.start])
		out.WriteString(withLineEnd(fresh, ends.near(s.start)))
		if out.Len() > 2*MaxSize {
			return "", 0, SizeError{"the result", 2 * MaxSize}
		}
		at = s.end
	}
	out.WriteString(text[at:])
	return out.String(), len(spans), nil
}

// find returns where old stands in text, by searching flat: the same text with "\n" for "\r\n".
func find(text, flat, old string) []span {
	var spans []span
	// advance moves both positions to the offset to in flat.
	inFlat, inText := 0, 0
	advance := func(to int) int {
		for ; inFlat < to; inFlat, inText = inFlat+1, inText+1 {
			if strings.HasPrefix(text[inText:], "\r\n") {
				inText++
			}
		}
		return inText
	}
	for {
		i := strings.Index(flat[inFlat:], old)
		if i < 0 {
			return spans
		}
		start := advance(inFlat + i)
		spans = append(spans, span{start, advance(inFlat + len(old))})
	}
}

func withLineEnd(text, end string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", end)
}

// A lineEndFinder says how the lines at rising offsets of a text end.
type lineEndFinder struct {
	text string
	next int // the first "\n" at or after the last offset, or len(text)
	end  string
}

// near returns the end of the line at offset or, if it has none, of the one before.
func (f *lineEndFinder) near(offset int) string {
	if offset <= f.next {
		return f.end
	}
	at := strings.IndexByte(f.text[offset:], '\n')
	if at >= 0 {
		at += offset
		f.next = at
	} else {
		at, f.next = strings.LastIndexByte(f.text, '\n'), len(f.text)
	}
	f.end = "\n"
	if at > 0 && f.text[at-1] == '\r' {
		f.end = "\r\n"
	}
	return f.end
}

func lineNumbers(text string, spans []span) string {
	const most = 10
	var numbers []string
	for _, s := range spans[:min(len(spans), most)] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(text[:s.start], "\n")))
	}
	if len(spans) > most {
		numbers = append(numbers, "…")
	}
	return strings.Join(numbers, ", ")
}
