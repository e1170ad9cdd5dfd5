package command

import (
	"strings"

	"github.com/spf13/pflag"
)

func helpCommands() []command {
	return []command{{name: "help", arguments: "[COMMAND]", summary: "list the commands, or explain one", words: 1, define: defineHelp}}
}

func defineHelp(*pflag.FlagSet) func(*call) error {
	return func(c *call) error {
		cmd, ok := find(c.word(0))
		switch {
		case c.word(0) == "":
			c.overview()
		case ok && !cmd.stock:
			c.explain(cmd)
		default:
			return usagef("there is no command %.40q", c.word(0))
		}
		return nil
	}
}

func (c *call) overview() {
	c.printf("Hearth is a coding agent on this server.\n\nOpen its terminal:  %s\nOr run a command:   %s\n", c.SSH, c.SSH.Command("COMMAND"))
	for _, cmd := range commands() {
		if !cmd.stock && (!cmd.admin || c.User.Admin) {
			c.printf("  %-9s %s", cmd.name, cmd.summary)
		}
	}
	c.printf("\nFlags come first, and the rest of the line is text. help COMMAND says more.\n" +
		"sftp, scp, rsync, git and ssh -L work too; to them, HOST:NAME is the workspace NAME.")
}

func (c *call) explain(cmd command) {
	flags := pflag.NewFlagSet(cmd.name, pflag.ContinueOnError)
	flags.SortFlags = false
	cmd.define(flags)
	c.printf("%s", strings.TrimRight("usage: "+cmd.name+" "+cmd.arguments+"\n"+cmd.summary+"\n\n"+flags.FlagUsages(), "\n"))
}
