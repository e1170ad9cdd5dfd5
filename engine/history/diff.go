package history

import (
	"fmt"
	"strings"
)

// A Diff is a patch as a value. Its text is the files' own, and so is not safe to show as it is.
type Diff struct {
	Files []File
	// MoreFiles counts those past [Limits.Files].
	MoreFiles int
	// Notes name the changes that the patch does not show, each with the reason.
	Notes []string
}

// A File is one file's part of a diff.
type File struct {
	Path   string
	Status Status
	Binary bool
	// Added and Removed count all the lines, even if Hunks has been cut.
	Added, Removed int
	Hunks          []Hunk
	// Cut means that Hunks lacks lines, because of [Limits.Bytes].
	Cut bool
}

// A Status says what became of a file.
type Status string

// The statuses.
const (
	Modified Status = "modified"
	Created  Status = "new"
	Deleted  Status = "deleted"
)

// A Hunk is a run of changed lines, with those around them.
type Hunk struct {
	Old, New Range
	Lines    []Line
}

// A Range is a run of lines in one version of a file. In an empty version it starts at zero.
type Range struct{ Start, Lines int }

// A Line is one line of a hunk.
type Line struct {
	Kind LineKind
	// Text has neither the sign of its kind nor its final newline.
	Text string
	// Old and New are its numbers in the two versions. Each is zero if the line is not in that version.
	Old, New int
}

// A LineKind is the sign that starts a line in a patch. A remark has none.
type LineKind string

// The kinds of line.
const (
	Context LineKind = " "
	Added   LineKind = "+"
	Removed LineKind = "-"
	// A Remark is no part of the file. It says that a final newline is missing, or that the diff was cut.
	Remark LineKind = ""
)

// Stat returns a line for each file, with its counts.
func (d Diff) Stat() string {
	var lines []string
	for _, f := range d.Files {
		lines = append(lines, fmt.Sprintf("%s +%d -%d", f.Path, f.Added, f.Removed))
	}
	if d.MoreFiles > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", d.MoreFiles))
	}
	return strings.Join(append(lines, d.Notes...), "\n")
}

// Text returns the diff for a reader. It lacks the modes and binary data that git apply needs.
func (d Diff) Text() string {
	var out strings.Builder
	for _, f := range d.Files {
		if len(f.Hunks) == 0 {
			continue
		}
		before, after := "a/"+f.Path, "b/"+f.Path
		switch f.Status {
		case Created:
			before = "/dev/null"
		case Deleted:
			after = "/dev/null"
		case Modified:
		}
		fmt.Fprintf(&out, "--- %s\n+++ %s\n", before, after)
		for _, h := range f.Hunks {
			fmt.Fprintf(&out, "@@ -%d,%d +%d,%d @@\n", h.Old.Start, h.Old.Lines, h.New.Start, h.New.Lines)
			for _, l := range h.Lines {
				fmt.Fprintf(&out, "%s%s\n", l.Kind, l.Text)
			}
		}
	}
	return out.String()
}

// Sides returns the text of a hunk before and after its change.
func (h Hunk) Sides() (before, after string) {
	var old, changed strings.Builder
	for _, l := range h.Lines {
		if l.Kind == Context || l.Kind == Removed {
			old.WriteString(l.Text + "\n")
		}
		if l.Kind == Context || l.Kind == Added {
			changed.WriteString(l.Text + "\n")
		}
	}
	return old.String(), changed.String()
}
