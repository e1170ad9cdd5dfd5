package edit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hearth/workspace/wire"
)

// How much of what was removed is quoted: so many lines at each end, of so many bytes.
const (
	removedLines = 4
	removedBytes = 160
)

// DeleteRange removes the lines from one anchor to another. The caller does
// not spell out what lies between, so a file that changed under it is refused.
func DeleteRange(path string, args wire.DeleteRangeArgs) (wire.Change, error) {
	return revise(path, args.Target, func(doc document, stale bool) (string, wire.Change, error) {
		if stale {
			return "", wire.Change{}, errors.New("it changed since you read it; read it again so that you delete nothing unseen")
		}
		lines := slices.Collect(strings.Lines(doc.text))
		shown := slices.Collect(strings.Lines(args.Secrets.Hide(doc.text))) // masking keeps the lines
		args.Start, args.End = args.Secrets.Hide(args.Start), args.Secrets.Hide(args.End)
		from, to, err := anchored(shown, args)
		if err != nil {
			return "", wire.Change{}, err
		}
		after := strings.Join(lines[:from], "") + strings.Join(lines[to:], "")
		change := compare(doc.text, after)
		// A diff may blame other lines that read the same.
		change.Deleted, change.Quote = wire.Place{First: from + 1, Lines: to - from}, quoteEnds(shown, from, to)
		return after, change, nil
	})
}

// anchored returns the range to delete, as lines[from:to].
func anchored(lines []string, args wire.DeleteRangeArgs) (from, to int, err error) {
	starts, err := candidates(lines, "start_anchor", args.Start)
	if err != nil {
		return 0, 0, err
	}
	if from, err = only(lines, starts, "start_anchor", args.Start); err != nil {
		return 0, 0, err
	}
	ends, err := candidates(lines, "end_anchor", args.End)
	if err != nil {
		return 0, 0, err
	}
	// An anchor that plainly means an earlier line must not fall to a later one that happens to hold it.
	if to, err = only(lines, ends, "end_anchor", args.End); err != nil {
		if later := slices.IndexFunc(ends, func(i int) bool { return i > from }); later >= 0 {
			to, err = only(lines, ends[later:], "end_anchor", args.End)
		} else {
			to, err = ends[len(ends)-1], nil
		}
	}
	switch {
	case err != nil:
		return 0, 0, err
	case to == from:
		return 0, 0, fmt.Errorf("both anchors pick line %d; to delete one line, use edit_file", from+1)
	case to < from:
		return 0, 0, fmt.Errorf("end_anchor is at line %d, before start_anchor at line %d; swap them, or pick a later end", to+1, from+1)
	case args.Inclusive:
		return from, to + 1, nil
	case to == from+1:
		return 0, 0, fmt.Errorf("nothing lies between lines %d and %d; to delete those two, leave inclusive true", from+1, to+1)
	}
	return from + 1, to, nil
}

func bare(line string) string { return strings.TrimRight(line, "\r\n") }

// candidates returns the index of each line that holds an anchor. There is at least one.
func candidates(lines []string, name, anchor string) (found []int, err error) {
	switch anchor = bare(anchor); {
	case strings.TrimSpace(anchor) == "":
		return nil, fmt.Errorf("%s is blank; give text from the line that it should pick", name)
	case strings.Contains(anchor, "\n"):
		return nil, fmt.Errorf("%s has several lines; give text from just one", name)
	}
	for i, line := range lines {
		if strings.Contains(line, anchor) {
			found = append(found, i)
		}
	}
	if len(found) == 0 {
		return nil, notFound(withLineEnd(strings.Join(lines, ""), "\n"), name, anchor)
	}
	return found, nil
}

// only picks the one candidate, or the one whose whole line is the anchor:
// otherwise a line that is the start of another could never be picked.
func only(lines []string, found []int, name, anchor string) (int, error) {
	whole := slices.DeleteFunc(slices.Clone(found), func(i int) bool { return bare(lines[i]) != bare(anchor) })
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(whole) == 1:
		return whole[0], nil
	}
	var list strings.Builder
	for _, i := range found[:min(len(found), maxPlaces)] {
		list.WriteString("\n" + quoteLine(lines, i))
	}
	if len(found) > maxPlaces {
		list.WriteString("\n…")
	}
	return 0, fmt.Errorf("%s matches %d lines; give more of the line, or anchor on its neighbour with inclusive false:%s", name, len(found), list.String())
}

func quoteLine(lines []string, i int) string {
	return strconv.Itoa(i+1) + "\t" + Clip(bare(lines[i]), removedBytes)
}

// quoteEnds shows both ends of lines[from:to].
func quoteEnds(lines []string, from, to int) string {
	var quote []string
	for i := from; i < to; i++ {
		if left := to - removedLines - i; i == from+removedLines && left > 1 {
			quote = append(quote, fmt.Sprintf("[%d more lines]", left))
			i += left
		}
		quote = append(quote, quoteLine(lines, i))
	}
	return strings.Join(quote, "\n")
}
