package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hearth/keys"
	"hearth/sshd/command"
)

// underKey, in a command's annotations, names the command whose verb it is over SSH.
const underKey = "under"

// adminCommands are an admin's commands over SSH too, and package command does them for both.
func adminCommands(data *dataDir) []*cobra.Command {
	relay := func(use, short string, args cobra.PositionalArgs) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: data.relay}
	}
	withJSON := func(cmd *cobra.Command) *cobra.Command {
		cmd.Flags().Bool("json", false, "print JSON")
		return cmd
	}
	name := cobra.ExactArgs(1)

	add := relay("add NAME", "Add a user, or give one more keys", name)
	add.Flags().String("key", "", "read public keys from `FILE.pub`; - is standard input")
	add.Flags().Bool("admin", false, "make the user an admin")
	remove := relay("rm NAME", "End a user's access and work, and archive their files", name)
	remove.Flags().Bool("purge", false, "delete their files and sessions instead")
	user := &cobra.Command{
		Use: "user add|ls|admin|stop|disable|enable|rm", Short: "Manage users, with the server up or down", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	user.AddCommand(add, remove,
		withJSON(relay("ls", "List the users, with their spend and resource use", cobra.NoArgs)),
		relay("admin NAME on|off", "Make a user an admin, or take those rights away at once", cobra.ExactArgs(2)),
		relay("stop NAME", "Stop a user's turns and processes", name),
		relay("disable NAME", "Shut a user out and stop their work, but keep all that is theirs", name),
		relay("enable NAME", "Let a disabled user back in", name))

	invite := withJSON(relay("invite NAME", "Print a line that enrols one key for a new or existing user", name))
	invite.Flags().Bool("admin", false, "make the user an admin")
	invite.Flags().Bool("revoke", false, "void the user's pending invites instead")
	invite.Flags().Duration("expires", 0, "let the invite expire after the duration `D` (default 72h)")

	audit := withJSON(relay("audit [NAME]", "Print the latest logins, commands, approvals and admin acts", cobra.MaximumNArgs(1)))
	audit.Flags().IntP("lines", "n", 50, "print the last `N` records")

	usage := withJSON(relay("usage", "Show what all users' sessions have cost", cobra.NoArgs))
	usage.Flags().String("by", "", "sum by `WHAT`: day, model, session or user")
	usage.Flags().Int("days", 0, "cover the last `N` days instead of this month")
	usage.Flags().Bool("all", true, "")
	usage.Flags().Lookup("all").Hidden = true

	status := withJSON(relay("status", "Show what the server is doing, and what a restart would interrupt", cobra.NoArgs))
	reload := relay("reload", "Have the server read its config again", cobra.NoArgs)
	status.Annotations = map[string]string{underKey: "server"}
	reload.Annotations = status.Annotations
	doctor := withJSON(relay("doctor", "Check the config, the sandbox, the limits and the models", cobra.NoArgs))
	return []*cobra.Command{user, certCommand(data), invite, audit, usage, status, reload, doctor}
}

// relay turns a command into the line that an admin would send, and has that run.
func (d *dataDir) relay(cmd *cobra.Command, args []string) (err error) {
	words := append(strings.Fields(cmd.Annotations[underKey]), strings.Fields(cmd.CommandPath())[1:]...)
	for _, name := range args {
		if err := keys.CheckName(name); err != nil {
			return err
		}
		words = append(words, name)
	}
	var r request
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		switch value := f.Value.String(); {
		case f.Name == "key" && f.Changed:
			r.Input, err = readKeyFile(value, cmd.InOrStdin())
			words = append(words, "--key=-")
		case f.Name == "id" && f.Changed: // it may hold any text, which a line could not carry
			r.Input = []byte(value)
			words = append(words, "--id=-")
		case f.Changed || f.Name == "all":
			words = append(words, "--"+f.Name+"="+strings.Join(strings.Fields(value), "_"))
		}
	})
	if err != nil {
		return fmt.Errorf("--key: %w", err)
	}
	r.Line = strings.Join(words, " ")
	answer, err := d.perform(cmd.Context(), r)
	if err != nil {
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), answer.Out)
	fmt.Fprint(cmd.ErrOrStderr(), answer.Err)
	return exitStatus(answer.Status)
}

func readKeyFile(path string, in io.Reader) ([]byte, error) {
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		in = f
	}
	return io.ReadAll(io.LimitReader(in, command.MaxKeyBytes+1))
}
