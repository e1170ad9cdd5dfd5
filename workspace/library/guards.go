package library

import (
	"fmt"
	"regexp"

	"hearth/workspace/frontmatter"
	"hearth/workspace/wire"
)

// blockingHook finds, in the text of a file's hooks, an event at which one can keep a call from running or a
// prompt from being sent.
var blockingHook = regexp.MustCompile(
	`(?i)\b(PreToolUse|PermissionRequest|UserPromptSubmit|UserPromptExpansion)["']?\s*:`)

// readGuards reads what a skill, a command or a profile forbids, beside its lists of tools.
func readGuards(h *frontmatter.Header, e *wire.Entry) {
	e.Mode = h.Text("permissionMode")
	hooks := h.Prose("hooks")
	e.Hooks = hooks != "" && hooks != "{}"
	if m := blockingHook.FindStringSubmatch(hooks); m != nil {
		e.Unusable = fmt.Sprintf(
			"its %s hook can block, and hooks in front matter are not run, since trust does not cover them; "+
				"move it to .claude/settings.json", m[1])
	}
}
