package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"hearth/keys"
	"hearth/workspace/charset"
)

// enrolOwner makes whoever starts a new server its admin, with the keys that
// they hold here and those by which they reach this account.
func enrolOwner(store *keys.Store, out io.Writer) error {
	if users, err := store.Users(); len(users) > 0 || err != nil {
		return err
	}
	var found []keys.Key
	var sources []string
	if home, err := os.UserHomeDir(); err == nil {
		found, sources = keysIn(home, out)
	}
	if len(found) == 0 {
		made, err := store.ClientKey()
		if err != nil {
			return err
		}
		found, sources = []keys.Key{made}, []string{"a new key, since ~/.ssh has none"}
	}
	name := strings.ToLower(loginName())
	if keys.CheckName(name) != nil {
		name = "owner"
	}
	if err := store.Add(name, true, found); err != nil {
		return err
	}
	fmt.Fprintf(out, "Enrolled %s as admin, with %s.\n", name, strings.Join(sources, ", "))
	return nil
}

// keysIn returns the keys in a home folder that can be enrolled, and their files. It says which cannot.
func keysIn(home string, out io.Writer) (found []keys.Key, sources []string) {
	for _, path := range keyFilesIn(home) {
		raw, err := os.ReadFile(path)
		if err != nil {
			fmt.Fprintf(out, "Skipped a file: %v.\n", err)
			continue
		}
		usable, refused := keys.Parse(charset.Text(raw))
		for _, err := range refused {
			fmt.Fprintf(out, "Skipped in %s: %v.\n", path, err)
		}
		usable = slices.DeleteFunc(usable, func(k keys.Key) bool {
			if len(k.Options) > 0 { // they were written for another server, whose commands are not Hearth's
				fmt.Fprintf(out, "Skipped in %s: the key %s has options.\n", path, k.Fingerprint())
			}
			return len(k.Options) > 0
		})
		if len(usable) > 0 {
			found, sources = append(found, usable...), append(sources, path)
		}
	}
	return found, sources
}

func keyFilesIn(home string) []string {
	dir := filepath.Join(home, ".ssh")
	entries, _ := os.ReadDir(dir) // without the folder there are no keys
	var paths []string
	for _, e := range entries {
		if strings.HasSuffix(e.Name(), ".pub") || e.Name() == "authorized_keys" {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

// loginName returns the name of the account that the program runs as.
func loginName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), "owner")
}
