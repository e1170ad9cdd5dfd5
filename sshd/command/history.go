package command

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"hearth/engine/history"
	"hearth/tui/format"
	"hearth/workspace/wire"
)

func historyCommands() []command {
	return []command{
		{name: "diff", arguments: "ID [TURN]", summary: "print what a session or one turn changed, as a patch for git apply", words: 2, define: defineDiff},
		{
			name: "rewind", arguments: "ID TURN [--files | --chat] [--all] [--json] | ID --undo",
			summary: "take a session's changes and its conversation back to just before a turn", words: 2, define: defineRewind,
		},
		{
			name: "checkpoints", arguments: "[-w WS] [--json] | restore CHECKPOINT [PATH…] | drop CHECKPOINT…",
			summary: "list the saved states of your files, and bring one back", verbs: []string{"restore", "drop"},
			words: maxRestoredPaths + 2, define: defineCheckpoints,
		},
		{name: "fork", arguments: "ID [TURN] [--json]", summary: "copy a conversation, up to just before a turn, into a new session", words: 2, define: defineFork},
	}
}

// turn returns the session that the first word names, and the turn that the second does, or zero.
func (c *call) turn() (id string, turn int, err error) {
	if turn, _ = strconv.Atoi(c.word(1)); c.word(1) != "" && turn < 1 {
		return "", 0, usagef("%.40q is not a turn; they count from 1, as log shows", c.word(1))
	}
	s, err := c.session()
	return s.ID, turn, err
}

func defineDiff(*pflag.FlagSet) func(*call) error {
	return func(c *call) error {
		id, turn, err := c.turn()
		if err != nil {
			return err
		}
		out := &patchWriter{to: c.Out}
		err = c.Client.Diff(c.ctx, id, turn, out)
		if err == nil && !out.written {
			c.notef("no file has changed")
		}
		return err
	}
}

// A patchWriter passes a patch on byte for byte, as git apply needs. That is safe
// to show, since the worker gives a file with control characters in binary form.
type patchWriter struct {
	to      io.Writer
	written bool
}

func (w *patchWriter) Write(p []byte) (int, error) {
	w.written = w.written || len(p) > 0
	return w.to.Write(p)
}

// A rewound is what rewind --json prints.
type rewound struct {
	Chat   bool   `json:"chat"`
	Prompt string `json:"prompt,omitempty"`
	restored
}

// restored is what became of the files. Each list of names may be cut short; its count is not.
type restored struct {
	// Saved is the checkpoint of the files as they were just before.
	Saved      string `json:"checkpoint,omitempty"`
	Restored   names  `json:"restored"`
	Foreign    names  `json:"changed_by_others"`
	Blocked    names  `json:"blocked"`
	Commits    names  `json:"commits"`
	Ignored    names  `json:"ignored"`
	TooLarge   names  `json:"too_large"`
	Unreadable names  `json:"unreadable"`
}

func restoredOf(r wire.RestoreReport) restored {
	return restored{
		Saved: r.Before.ID, Restored: namesOf(r.Changed), Foreign: namesOf(r.Foreign), Blocked: namesOf(r.Blocked),
		Commits: namesOf(r.Commits), Ignored: namesOf(r.Ignored), TooLarge: namesOf(r.TooLarge), Unreadable: namesOf(r.Unreadable),
	}
}

type names struct {
	Count int      `json:"count"`
	Names []string `json:"names"`
}

func namesOf(l wire.Listing) names {
	return names{len(l.Names) + l.Omitted, append([]string{}, l.Names...)}
}

func defineRewind(flags *pflag.FlagSet) func(*call) error {
	files := flags.Bool("files", false, "take only the files back")
	chat := flags.Bool("chat", false, "take only the conversation back")
	all := flags.Bool("all", false, "put every file back exactly, whoever has changed it")
	undo := flags.Bool("undo", false, "go back to how things were just before the last rewind")
	asJSON := jsonFlag(flags)
	return func(c *call) error {
		if *undo == (c.word(1) != "") || *undo && (*files || *chat || *all) {
			return usagef("give the turn to go back to the start of, or --undo alone")
		}
		if *all && *chat && !*files {
			return usagef("--all is about the files, and --chat leaves those alone")
		}
		id, turn, err := c.turn()
		if err != nil {
			return err
		}
		asked := history.Rewind{Turn: turn, Files: *files || !*chat, Chat: *chat || !*files, All: *all}
		done, err := c.Client.Rewind(c.ctx, id, asked)
		if err != nil {
			return err
		}
		f := cmp.Or(done.Files, &wire.RestoreReport{})
		if *asJSON {
			err = printJSON(c, rewound{done.Chat, done.Prompt, restoredOf(*f)})
		} else {
			c.reportRewind(id, asked, done)
		}
		if err == nil && len(f.Blocked.Names) > 0 {
			return exit(ExitFailed)
		}
		return err
	}
}

func (c *call) reportRewind(id string, asked history.Rewind, done history.RewindResult) {
	c.printf("%s", strings.Join(format.Rewind(asked, done), "\n"))
	if done.Chat && done.Prompt != "" {
		c.printf("its prompt was:\n%s", indent("❯ ", done.Prompt))
	}
	if done.Files != nil && len(done.Files.Blocked.Names) > 0 && done.Chat && asked.Turn > 0 {
		c.notef("the conversation has gone back all the same, so undo this before you try again")
	}
	if done.Chat || done.Files != nil {
		c.notef("undo this with: %s", c.SSH.Command("rewind %s --undo", id))
	}
}

func defineFork(flags *pflag.FlagSet) func(*call) error {
	asJSON := jsonFlag(flags)
	return func(c *call) error {
		id, turn, err := c.turn()
		if err != nil {
			return err
		}
		fork, err := c.Client.Fork(c.ctx, id, turn)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(c, struct {
				SessionID string `json:"session_id"`
			}{fork})
		}
		c.printf("%s", fork)
		c.notef("it shares the workspace of %s, as that is now; go on with: %s", id, c.SSH.Command("run -s %s TEXT", fork))
		return nil
	}
}
