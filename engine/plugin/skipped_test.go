package plugin_test

import (
	"fmt"
	"strings"
	"testing"

	"hearth/engine/config"
	"hearth/engine/plugin"
	_ "hearth/engine/provider/anthropic"
	_ "hearth/engine/provider/openai"
	_ "hearth/engine/provider/responses"
	_ "hearth/engine/tool/builtin"
	"hearth/workspace/wire"
)

func TestAPackageThatWasInstalledWithoutItsHooksStopsTurns(t *testing.T) {
	for skipped, stops := range map[string]bool{
		"hooks, in a.json: too large": true, "mcpServers, in a.json: too large": false,
	} {
		p := plugin.Installed{Package: wire.Package{Name: "guard", Skipped: []string{skipped}}}
		err := config.Layers{Packages: p.Layers("")}.Merge().Blocker()
		if strings.Contains(fmt.Sprint(err), "plugin rm guard") != stops {
			t.Errorf("%s: got %v", skipped, err)
		}
	}
}
