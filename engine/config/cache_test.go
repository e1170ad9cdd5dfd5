package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestAFileIsParsedOnceAndServesTheTrustingAndTheWaryAlike(t *testing.T) {
	var cache SettingsCache
	raw := []byte(`{"permissions":{"allow":["Bash(make:*)"],"deny":["Read(/a)"]},` +
		`"hooks":{"PreToolUse":[{"matcher":"Edit","hooks":[{"command":"./check"}]}]}}`)
	for _, trusted := range []bool{false, true, false} {
		files := []Layer{cache.Parse(Project, claudeFile, raw)}
		c := Layers{ProjectFiles: files, Trusted: trusted}.Merge()
		if (len(c.Hooks) == 1) != trusted || (len(c.Rules.Allow) == 1) != trusted || len(c.Rules.Deny) != 1 {
			t.Errorf("trusted is %t: got %v and %v", trusted, c.Hooks, c.Rules)
		}
	}
	if n := testing.AllocsPerRun(10, func() { cache.Parse(Project, claudeFile, raw) }); n > 2 {
		t.Errorf("an unchanged file costs %v allocations", n)
	}
	if l := cache.Parse(Project, claudeFile, []byte("{")); l.Blocker() == nil {
		t.Error("a changed file was not parsed again")
	}
	for i := range 100 {
		cache.Parse(Project, fmt.Sprint(i, ".json"), []byte(strings.Repeat(" ", 100<<10)))
	}
	if len(cache.layers) > maxCachedBytes/(100<<10) {
		t.Errorf("it holds %d files", len(cache.layers))
	}
}
