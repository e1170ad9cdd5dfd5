package keys

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
)

// ErrUnknownKey means that a key belongs to no user.
var ErrUnknownKey = errors.New("the key belongs to no user")

// A User is an account and the keys that open it.
type User struct {
	Name string
	Account
	Keys []Key
}

// An Account is what is stored about a user, beside their keys.
type Account struct {
	Admin   bool      `json:"admin"`
	Created time.Time `json:"created"`
}

var userName = regexp.MustCompile(`^[a-z_][a-z0-9_.-]{0,31}$`)

// CheckName says why name cannot be a user's, if it cannot.
func CheckName(name string) error {
	if !userName.MatchString(name) {
		return fmt.Errorf("%q cannot name a user: use up to 32 lower-case letters, digits, dots, - and _, starting with a letter", name)
	}
	return nil
}

func (s *Store) userFile(name, file string) string { return filepath.Join(s.dir, "users", name, file) }

// User returns the user with this name. The error for an unknown one is [fs.ErrNotExist].
func (s *Store) User(name string) (User, error) {
	if err := CheckName(name); err != nil {
		return User{}, err
	}
	u := User{Name: name}
	raw, err := os.ReadFile(s.userFile(name, "account"))
	if err != nil {
		return User{}, err
	}
	if err := json.Unmarshal(raw, &u.Account); err != nil {
		return User{}, fmt.Errorf("%s: %w; mend the JSON, or remove the user and add them again", s.userFile(name, "account"), err)
	}
	raw, err = os.ReadFile(s.userFile(name, "authorized_keys"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return User{}, err
	}
	u.Keys, _ = Parse(string(raw)) // a refused line opens nothing
	return u, nil
}

// Users returns the users by name. One whose files are damaged is left out and
// reported in the error, so that the others can still log in.
func (s *Store) Users() ([]User, error) {
	entries, err := os.ReadDir(filepath.Join(s.dir, "users"))
	var users []User
	for _, e := range entries {
		if !e.IsDir() {
			continue
		}
		switch u, readErr := s.User(e.Name()); {
		case readErr == nil:
			users = append(users, u)
		case !errors.Is(readErr, fs.ErrNotExist):
			err = errors.Join(err, readErr)
		}
	}
	return users, err
}

// Lookup returns the user whom a key identifies.
func (s *Store) Lookup(public ssh.PublicKey) (User, error) {
	users, err := s.Users()
	owners := slices.DeleteFunc(users, func(u User) bool { return !u.has(public) })
	switch len(owners) {
	case 0:
		return User{}, errors.Join(ErrUnknownKey, err)
	case 1:
		return owners[0], nil
	}
	return User{}, fmt.Errorf("the key is listed for both %s and %s; remove it from one", owners[0].Name, owners[1].Name)
}

func (u User) has(public ssh.PublicKey) bool {
	return slices.ContainsFunc(u.Keys, func(k Key) bool { return k.is(public) })
}

// Add creates a user, or gives an existing one more keys. It never takes admin rights away.
func (s *Store) Add(name string, admin bool, keys []Key) error {
	return s.locked(func() error {
		u, err := s.User(name)
		if errors.Is(err, fs.ErrNotExist) {
			u = User{Name: name, Account: Account{Created: time.Now().UTC().Truncate(time.Second)}}
			// An interrupted removal leaves keys and secrets that are not the new user's.
			err = os.RemoveAll(s.userFile(name, ""))
		}
		if err != nil {
			return err
		}
		u.Admin = u.Admin || admin
		users, _ := s.Users() // one who is damaged must not keep others from being added
		var lines string
		for _, k := range keys {
			if i := slices.IndexFunc(users, func(o User) bool { return o.Name != name && o.has(k.Public) }); i >= 0 {
				return fmt.Errorf("the key %s already belongs to %s; a key identifies one user", k.Fingerprint(), users[i].Name)
			}
			if !u.has(k.Public) {
				u.Keys, lines = append(u.Keys, k), lines+k.line()
			}
		}
		return s.write(u, lines)
	})
}

// write stores an account, and appends lines to its authorized keys.
func (s *Store) write(u User, lines string) error {
	if err := os.MkdirAll(s.userFile(u.Name, ""), 0o700); err != nil {
		return err
	}
	path := s.userFile(u.Name, "authorized_keys")
	listed, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(listed) > 0 && listed[len(listed)-1] != '\n' {
		listed = append(listed, '\n')
	}
	if err := save(path, append(listed, lines...)); err != nil {
		return err
	}
	account, err := json.Marshal(u.Account)
	if err != nil {
		return err
	}
	return save(s.userFile(u.Name, "account"), append(account, '\n'))
}

// Remove deletes a user's account, keys and secrets.
func (s *Store) Remove(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return s.locked(func() error {
		if err := os.Remove(s.userFile(name, "account")); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("there is no user %q; list them with: hearth user ls", name)
		}
		return os.RemoveAll(s.userFile(name, ""))
	})
}
