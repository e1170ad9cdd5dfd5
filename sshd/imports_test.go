package sshd_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// mayImport has the other top-level folders that each may import. One that is absent imports none.
var mayImport = map[string][]string{
	"":       {"sshd"},
	"sshd":   {"tui", "engine", "workspace", "keys", "deploy"},
	"tui":    {"engine", "workspace"},
	"engine": {"workspace", "sdk"}, // the SDK is a module of its own, and imports nothing
}

// list returns the words of each line that go list prints.
func list(t *testing.T, args ...string) (lines [][]string) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list printed %d bytes: %v", len(out), err)
	}
	for line := range strings.Lines(string(out)) {
		lines = append(lines, strings.Fields(line))
	}
	return lines
}

func TestImportsRunOneWay(t *testing.T) {
	top := func(path string) string { return strings.Split(path+"/", "/")[1] }
	for _, paths := range list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "hearth/...") {
		for _, imported := range paths[1:] {
			if from, to := top(paths[0]), top(imported); strings.HasPrefix(imported, "hearth/") && from != to && !slices.Contains(mayImport[from], to) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

func TestWhatServesOnlyTestsIsNotInTheBinary(t *testing.T) {
	for _, paths := range list(t, "-deps", "hearth") {
		if slices.Contains([]string{"hearth/engine/provider/sim", "hearth/sshd/rig", "hearth/workspace/workspacetest"}, paths[0]) {
			t.Errorf("hearth imports %s", paths[0])
		}
	}
}
