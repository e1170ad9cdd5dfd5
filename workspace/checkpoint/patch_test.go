package checkpoint

import (
	"regexp"
	"strings"
	"testing"
)

func TestAPatchHoldsOnlyTheSpansNetChanges(t *testing.T) {
	f := setup(t, "own", "1\n", "undone", "1\n", "theirs", "1\n", "private", "", "运行", "")
	s := f.session("s")
	s.turn(func() { f.write("own", "2\n", "undone", "2\n") })
	f.write("theirs", "2\n")
	s.sh("chmod 600 private; chmod 755 运行; echo 3 >own; echo 1 >undone")
	got := s.diff()
	const want = `diff --git a/own b/own
index d00491fd7e5b..00750edc07d6 100644
--- a/own
+++ b/own
@@ -1,1 +1,1 @@
-1
+3
diff --git a/运行 b/运行
old mode 100644
new mode 100755
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAPatchNamesWhatItCannotShowAndStillApplies(t *testing.T) {
	f := setup(t, ".gitignore", ".env\n", ".env", "secret", "grown", "small")
	f.limits.file = 1 << 10
	clone, s := checkOut(t, survey(t, f.work)), f.session("s")
	s.sh("cp .env copy; echo new secret >.env")
	s.turn(func() { f.write(".gitignore", "out\n", "grown", noise(0, 2000), "out/a", "") })
	patch := s.diff()
	if !regexp.MustCompile(`^# Not shown: .env \(ignored\)\n# Not shown: copy \(ignored\)\n# Not shown: grown \(over 1 KB\)\ndiff `).MatchString(patch) || strings.Contains(patch, "secret") {
		t.Errorf("got\n%s", patch)
	}
	gitApply(t, clone, patch)
	(&fixture{t: t, work: clone}).want(".gitignore", "out\n", "grown", "small")
}

func TestLargeAndBinaryPatchesApplyBothWays(t *testing.T) {
	f := setup(t, "image", noise(1, 100_000), "lines", strings.Repeat("\n", maxDiffLines+1), "removed", "\x00")
	old := survey(t, f.work)
	clone, before := checkOut(t, old), f.take().Tree
	f.write("image", noise(2, 70_001), "lines", "few\n")
	f.remove("removed")
	patch := f.patch(span(before, f.take().Tree))
	gitApply(t, clone, patch)
	wantItems(t, "forwards", asGitSees(survey(t, clone)), asGitSees(survey(t, f.work)))
	gitApply(t, clone, patch, "-R")
	wantItems(t, "backwards", asGitSees(survey(t, clone)), asGitSees(old))
}
