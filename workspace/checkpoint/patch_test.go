package checkpoint

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestAPatchHoldsOnlyTheSpansNetChanges(t *testing.T) {
	f := setup(t, "own", "1\n", "undone", "1\n", "theirs", "1\n", "private", "", "运行", "")
	step := func(files ...string) string {
		f.write(files...)
		return f.take().Tree
	}
	first := span(step(), step("own", "2\n", "undone", "2\n"))
	before := step("theirs", "2\n")
	must(t, os.Chmod(f.path("private"), 0o600))
	must(t, os.Chmod(f.path("运行"), 0o755))
	got := f.patch(first, span(before, step("own", "3\n", "undone", "1\n")))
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
	clone, before := checkOut(t, survey(t, f.work)), f.take().Tree
	f.write(".gitignore", "*.log\n", "grown", noise(0, 2000), "a.log", "")
	patch := f.patch(span(before, f.take().Tree))
	if !regexp.MustCompile(`^# Not shown: .env \(ignored\)\n# Not shown: grown \(over 1 KB\)\ndiff `).MatchString(patch) || strings.Contains(patch, "secret") {
		t.Errorf("got\n%s", patch)
	}
	gitApply(t, clone, patch)
	(&fixture{t: t, work: clone}).want(".gitignore", "*.log\n", "grown", "small")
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
