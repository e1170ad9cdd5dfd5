package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"hearth/workspace/workspacetest"
)

var llamaURL = regexp.MustCompile(`http://127\.0\.0\.1:[1-9]\d*`)

// startLlama starts a real llama-server on a free loopback port, and returns its URL.
func (h *host) startLlama() (url string) {
	program, model, logPath := workspacetest.Need(h, "llama-server"), filepath.Join(h.Dir, "tiny.gguf"), filepath.Join(h.Dir, "llama.log")
	h.must(os.WriteFile(model, tinyModel(), 0o600))
	log, err := os.Create(logPath)
	h.must(err)
	defer log.Close()
	cmd := exec.CommandContext(h.Context(), program, "-m", model, "--jinja", "--host", "127.0.0.1", "--port", "0", "-c", "65536", "-np", "1", "-n", "16", "-t", "1")
	cmd.Stdout, cmd.Stderr = log, log
	h.must(cmd.Start())
	h.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		if h.Failed() {
			h.Logf("llama-server's log:\n%s", workspacetest.ReadFile(h, logPath))
		}
	})
	workspacetest.Eventually(h, "llama-server is ready", func() bool {
		if url = llamaURL.FindString(workspacetest.ReadFile(h, logPath)); url == "" {
			return false
		}
		resp, err := http.Get(url + "/health") //nolint:noctx // Eventually gives up
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
	return url
}

func TestARealLlamaServerFindsEachRequestCachedToTheEndOfTheLast(t *testing.T) {
	h := newHost(t, nil, func(h *host) {
		h.must(h.Configure(fmt.Sprintf("default_model = \"local/tiny\"\n[[providers]]\nname = \"local\"\nkind = \"openai\"\n"+
			"base_url = \"%s/v1/\"\nmodel = \"tiny\"\ncontext_window = 65536\n", h.startLlama())))
	})
	h.write("AGENTS.md", "Be brief.\n")
	flags, previous := "", 0
	for turn := 1; turn <= 5; turn++ {
		switch turn {
		case 3:
			h.Kill()
			h.start()
		case 4:
			h.write("AGENTS.md", "Be very brief.\n")
			flags += " --mode plan"
		}
		lines := h.lines(h.ssh(fmt.Sprintf("run --json%s turn %d: \"quotes\", <tags> and 中文", flags, turn)))
		flags = " -s " + lines[0].SessionID
		result := lines[len(lines)-1]
		if result.PromptTokens == nil || result.HitTokens == nil {
			t.Fatalf("turn %d has no token counts: %+v", turn, result)
		}
		prompt, hit := *result.PromptTokens, *result.HitTokens
		t.Logf("turn %d: %d prompt tokens, %d cached", turn, prompt, hit)
		if hit < previous || hit >= prompt || turn == 1 && hit != 0 {
			t.Errorf("turn %d: %d of %d tokens were cached, and the request before it had %d", turn, hit, prompt, previous)
		}
		equal(h, "the cost without a price is known", result.Cost != nil, false)
		previous = prompt
	}
}
