package command

import (
	"strings"

	"github.com/spf13/pflag"
)

func archiveCommands() []command {
	return []command{
		{name: "search", arguments: "[-w WS] [-s ID] [--json] TEXT…", summary: "find words in your sessions, and in those shared with you", text: true, define: defineSearch},
		{name: "export", arguments: "ID [--json]", summary: "print a session as a Markdown document", words: 1, define: defineExport},
		{name: "rm", arguments: "ID [--force]", summary: "delete a session for good; its files stay", words: 1, define: defineRemove},
	}
}

func defineRemove(flags *pflag.FlagSet) func(*call) error {
	force := flags.BoolP("force", "f", false, "stop it first if it is running or waiting")
	return func(c *call) error {
		s, err := c.session()
		if err != nil {
			return err
		}
		if err := c.Client.Remove(c.ctx, s.ID, *force); err != nil {
			return err
		}
		c.notef("removed the session %s", s.ID)
		if strings.HasSuffix(s.Workspace, "."+s.ID) {
			// Say nothing only if the worktree is known to be gone.
			if found, err := c.Client.Pick(c.ctx, s.Workspace); found != "" || err != nil {
				c.notef("its worktree %s is kept; remove that with: %s", s.Workspace, c.SSH.Command("ws rm %s", s.Workspace))
			}
		}
		return nil
	}
}
