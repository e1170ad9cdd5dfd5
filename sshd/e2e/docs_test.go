package e2e

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"hearth/workspace/workspacetest"
)

func TestEveryTestThatTheSecurityPageNamesExists(t *testing.T) {
	var sources strings.Builder
	project := os.DirFS("../..")
	err := fs.WalkDir(project, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && len(path) > 1 && path[0] == '.' {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, "_test.go") {
			sources.WriteString(workspacetest.ReadFile(t, "../../"+path))
		}
		return err
	})
	names := regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(workspacetest.ReadFile(t, "../../docs/security.md"), -1)
	if err != nil || len(names) == 0 {
		t.Fatalf("%d names, %v", len(names), err)
	}
	for _, name := range names {
		if !strings.Contains(sources.String(), "func "+name[1]+"(") {
			t.Errorf("there is no %s", name[1])
		}
	}
}
