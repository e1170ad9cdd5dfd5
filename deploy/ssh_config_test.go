package deploy

import (
	"os/exec"
	"strings"
	"testing"

	"hearth/workspace/workspacetest"
)

func TestTheSSHSnippetTellsHearthFromOpenSSH(t *testing.T) {
	ssh := workspacetest.Need(t, "ssh")
	for destination, lines := range map[string][]string{
		"agent.host":      {"hostname agent.example.com", "port 2222", "user main", "controlmaster auto"},
		"shop@agent.host": {"port 2222", "user shop"},
		"agent.admin":     {"hostname agent.example.com", "port 22", "controlmaster false"},
	} {
		// With -G, ssh only prints its settings.
		out, err := exec.CommandContext(t.Context(), ssh, "-F", "ssh_config", "-T", "-G", destination).CombinedOutput()
		for _, line := range lines {
			if err != nil || !strings.Contains(string(out), "\n"+line+"\n") {
				t.Fatalf("%s does not have %q (%v):\n%s", destination, line, err, out)
			}
		}
	}
}
