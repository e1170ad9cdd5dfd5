package engine

import (
	"maps"
	"slices"

	"hearth/engine/config"
	"hearth/engine/hook"
	"hearth/engine/intercept"
)

// maskNames returns the secrets whose masks the turn's model has been told of. Such a mask
// must stay known after its secret has left the settings, or it could be written to a file.
func (t *turn) maskNames() []string {
	return inspect(t, func(s *session) []string { return s.conversation.Masks() })
}

// adoptGate follows a change of the turn's gate. The session stores events through it from now
// on, and what came through the old one is fetched again.
func (t *turn) adoptGate() {
	t.instructions.Digest, t.shelf.digest = "", ""
	inspect(t, func(s *session) bool {
		s.gate = t.gate
		return true
	})
}

// serverSecrets returns the names of the secrets that MCP servers are given. Their
// values are masked in what each server says, and are never sent to the worker for that.
func serverSecrets(cfg *config.Config) (names []string) {
	note := func(name string) (string, error) {
		if name != "HOME" && name != "CLAUDE_PROJECT_DIR" {
			names = append(names, name)
		}
		return name, nil
	}
	for _, d := range cfg.Servers {
		texts := slices.Concat([]string{d.URL, d.Command}, d.Args)
		texts = slices.AppendSeq(texts, maps.Values(d.Headers))
		texts = slices.AppendSeq(texts, maps.Values(d.Env))
		for _, text := range texts {
			_, _ = config.Expand(text, note) // note never fails
		}
	}
	return names
}

// maskedRuling reads a hook's answer with its secrets masked.
func (s site) maskedRuling(h hook.Hook, subject intercept.Subject, status int, stdout, stderr []byte) intercept.Ruling {
	masked := func(output []byte) string {
		if len(output) == maxHookOutput {
			return s.gate.Secrets().HideCut(string(output))
		}
		return s.gate.Mask(string(output))
	}
	r := h.Rule(subject, status, masked(stdout), masked(stderr))
	// A hook that amends a call hands back what the model wrote. A value that the model spelled out must not become a mask.
	if r.Replace != nil && subject.Point == intercept.BeforeTool && s.gate.Mask(subject.Arguments) != subject.Arguments {
		r.Replace = h.Rule(subject, status, string(stdout), "").Replace
	}
	return r
}
