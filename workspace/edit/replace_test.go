package edit

import (
	"strings"
	"testing"
)

func FuzzAnEditChangesOnlyItsMatch(f *testing.F) {
	f.Add("a\r\nb\nb\r\n", "a\nb", "c\nd", false)
	f.Add("aaa", "aa", "b", false)
	f.Add("\tif a {\n}", "  if a {\n}\n\n", "", true)
	f.Fuzz(func(t *testing.T, text, old, fresh string, all bool) {
		flat := strings.NewReplacer("\r\n", "\n").Replace
		got, n, err := replace(text, old, fresh, all)
		count := strings.Count(flat(text), flat(old))
		unique := strings.Index(flat(text), flat(old)) == strings.LastIndex(flat(text), flat(old))
		if want := old != "" && flat(old) != flat(fresh) && count > 0 && (all || unique); want != (err == nil) {
			t.Fatalf("with %d matches: %v", count, err)
		}
		if err != nil {
			return
		}
		// A lone CR beside a new line end becomes part of it, so they are left out.
		bare := strings.NewReplacer("\r", "").Replace
		if want := strings.ReplaceAll(flat(text), flat(old), flat(fresh)); n != count || bare(got) != bare(want) {
			t.Errorf("got %q by %d swaps, want %q by %d", got, n, want, count)
		}
		if !strings.ContainsAny(old+fresh, "\r\n") && got != strings.ReplaceAll(text, old, fresh) {
			t.Errorf("it changed a line end: %q", got)
		}
		if c := compare(text, got); c.Added-c.Removed != countLines(got)-countLines(text) {
			t.Errorf("%q to %q is told as %+v", text, got, c)
		}
	})
}
