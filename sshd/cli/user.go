package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hearth/keys"
	"hearth/workspace/charset"
)

const maxKeyFile = 1 << 20

func userCommand(data *dataDir) *cobra.Command {
	cmd := &cobra.Command{
		Use: "user add|ls|rm", Short: "Manage users, with the server up or down", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(userAdd(data), userList(data), userRemove(data))
	return cmd
}

func userAdd(data *dataDir) *cobra.Command {
	cmd := &cobra.Command{Use: "add NAME", Short: "Add a user, or give one more keys", Args: cobra.ExactArgs(1)}
	file := cmd.Flags().String("key", "", "read public keys from `FILE.pub`; - is standard input")
	admin := cmd.Flags().Bool("admin", false, "make the user an admin")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, store, err := data.open()
		if err != nil {
			return err
		}
		var added []keys.Key
		if *file != "" {
			if added, err = readKeys(*file, cmd.InOrStdin()); err != nil {
				return fmt.Errorf("--key %s: %w", *file, err)
			}
		}
		if err := store.Add(args[0], *admin, added); err != nil {
			return err
		}
		u, err := store.User(args[0])
		if err != nil {
			return err
		}
		if len(u.Keys) == 0 {
			cmd.Printf("%s cannot log in yet; add a key with: hearth user add %s --key FILE.pub\n", u.Name, u.Name)
		}
		for _, k := range u.Keys {
			cmd.Printf("%s can log in with %s\n", u.Name, k.Fingerprint())
		}
		return nil
	}
	return cmd
}

// readKeys reads a file of public keys, all of which must be usable.
func readKeys(path string, in io.Reader) ([]keys.Key, error) {
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		in = f
	}
	raw, err := io.ReadAll(io.LimitReader(in, maxKeyFile))
	if err != nil {
		return nil, err
	}
	found, refused := keys.Parse(charset.Text(raw))
	switch {
	case len(refused) > 0:
		return nil, refused[0]
	case len(found) == 0:
		return nil, errors.New("it holds no key; give a file such as ~/.ssh/id_ed25519.pub")
	}
	return found, nil
}

func userList(data *dataDir) *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the users", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		_, store, err := data.open()
		if err != nil {
			return err
		}
		users, damaged := store.Users()
		if *asJSON {
			return cmp.Or(json.NewEncoder(cmd.OutOrStdout()).Encode(listUsers(users)), damaged)
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NAME\tROLE\tKEYS\tADDED")
		for _, u := range users {
			role := "user"
			if u.Admin {
				role = "admin"
			}
			fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", u.Name, role, len(u.Keys), u.Created.Format(time.DateOnly))
		}
		return cmp.Or(table.Flush(), damaged)
	}
	return cmd
}

// A listedUser is an entry of user ls --json.
type listedUser struct {
	Name    string    `json:"name"`
	Admin   bool      `json:"admin"`
	Keys    []string  `json:"keys"`
	Created time.Time `json:"created"`
}

func listUsers(users []keys.User) []listedUser {
	list := []listedUser{}
	for _, u := range users {
		entry := listedUser{u.Name, u.Admin, []string{}, u.Created}
		for _, k := range u.Keys {
			entry.Keys = append(entry.Keys, k.Fingerprint())
		}
		list = append(list, entry)
	}
	return list
}

func userRemove(data *dataDir) *cobra.Command {
	return &cobra.Command{
		Use: "rm NAME", Short: "Remove a user's keys and secrets", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, store, err := data.open()
			if err != nil {
				return err
			}
			if err := store.Remove(args[0]); err != nil {
				return err
			}
			cmd.Printf("%s can no longer log in; what they have running goes on until it ends.\n"+
				"Their sessions, and their files in %s, are kept: a new user of that name would get them.\n", args[0], filepath.Join(dir, "users", args[0]))
			return nil
		},
	}
}
