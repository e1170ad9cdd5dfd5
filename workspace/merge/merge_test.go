package merge_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"hearth/workspace/merge"
)

func TestChangesMergeUnlessTheyMeet(t *testing.T) {
	const conflict = "(a conflict)"
	for _, c := range []struct{ name, base, a, b, want string }{
		{"far apart", "1\n2\n3\n", "one\n2\n3\n", "1\n2\nthree\n", "one\n2\nthree\n"},
		{"neighbours", "1\n2\n", "one\n2\n", "1\ntwo\n", "one\ntwo\n"},
		{"an addition after a removal", "1\n2\n", "1\n", "1\n2\n3\n", "1\n3\n"},
		{"the same change", "1\n2\n3\n", "one\n2\n3\n", "one\n2\n", "one\n2\n"},
		{"CRLF and Latin-1", "\xe9\r\n2\r\n", "\xe8\r\n2\r\n", "\xe9\r\n2\r\n3", "\xe8\r\n2\r\n3"},
		{"one line", "1\n", "a\n", "b\n", conflict},
		{"overlapping removals", "1\n2\n3\n", "3\n", "1\n", conflict},
		{"an addition inside a removal", "1\n2\n", "", "1\nnew\n2\n", conflict},
		{"two additions at one place", "1\n", "1\na\n", "1\nb\n", conflict},
		{"an addition after an unfinished line", "1\n", "one", "1\n2\n", conflict},
		{"binary", "\x00\n1\n2\n", "\x00\none\n2\n", "\x00\n1\ntwo\n", conflict},
	} {
		for _, sides := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			got, ok := merge.Lines([]byte(c.base), []byte(sides[0]), []byte(sides[1]))
			if !ok {
				got = []byte(conflict)
			}
			if string(got) != c.want {
				t.Errorf("%s: got %q, want %q", c.name, got, c.want)
			}
		}
	}
}

func TestChangesToDifferentLinesAlwaysMerge(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		var base, both strings.Builder
		var sides [2]strings.Builder
		for i := range 200 {
			line := fmt.Sprintln("line", i)
			changed, side := line, r.IntN(2)
			if i%2 == 0 && r.IntN(5) == 0 {
				changed = []string{"", fmt.Sprintln("new", i), line + fmt.Sprintln("more", i)}[r.IntN(3)]
			}
			base.WriteString(line)
			both.WriteString(changed)
			sides[side].WriteString(changed)
			sides[1-side].WriteString(line)
		}
		got, ok := merge.Lines([]byte(base.String()), []byte(sides[0].String()), []byte(sides[1].String()))
		if !ok || string(got) != both.String() {
			t.Fatalf("seed %d: merged: %t\n%s", seed, ok, got)
		}
	}
}
