package command

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"hearth/keys"
	"hearth/tui/format"
	"hearth/workspace/charset"
)

const (
	// MaxKeyBytes bounds the text of the keys in one command.
	MaxKeyBytes = 1 << 20

	// An invite for one's own other device is used at once; one for a colleague may wait over a weekend.
	deviceInviteLife = time.Hour
	userInviteLife   = 72 * time.Hour
	maxInviteLife    = 30 * 24 * time.Hour

	expiryLayout = "2006-01-02 15:04 MST"
)

func keyCommands() []command {
	return []command{{
		name: "key", arguments: "add [KEY…] | ls [--json] | rm FINGERPRINT | invite", summary: "manage the keys that log in as you; invite adds another device",
		verbs: []string{"add", "ls", "rm", "invite"}, words: 1, text: true, ownsInput: true, define: defineKey,
	}, {
		name: "invite", arguments: "NAME [--admin] [--expires D] [--json] | NAME --revoke", summary: "print a line that enrols one key for a new or existing user",
		words: 1, admin: true, define: defineInvite,
	}}
}

func defineKey(flags *pflag.FlagSet) func(*call) error {
	other := flags.String("user", "", "act on the keys of the user `NAME` (admins only)")
	force := flags.BoolP("force", "f", false, "with rm, remove even your last key")
	life, asJSON := lifeFlag(flags, deviceInviteLife), jsonFlag(flags)
	return func(c *call) error {
		verb := c.word(0)
		if verb != "add" { // only a key is text; otherwise flags may follow
			rest, err := parse(flags, c.text, 1, false)
			if c.text = rest.word(0); err != nil {
				return err
			}
		}
		user, err := c.keyHolder(*other)
		switch {
		case err != nil:
			return err
		case (verb == "ls" || verb == "") && c.text == "":
			return c.listKeys(user, *asJSON)
		case verb == "add":
			return c.addKeys(user.Name, false, c.text == "")
		case verb == "rm" && c.text != "":
			return c.removeKey(user, c.text, *force)
		case verb == "invite" && c.text == "":
			return c.invite(keys.Invite{User: user.Name}, *life, *asJSON)
		}
		return usagef("key takes add, ls, rm FINGERPRINT or invite")
	}
}

func (c *call) keyHolder(name string) (keys.User, error) {
	switch {
	case name == "" || name == c.User.Name:
		return c.User, nil
	case !c.User.Admin:
		return keys.User{}, errors.New("only an admin can act on another user's keys")
	}
	user, err := c.Desk.Keys.User(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no user %q; list them with: user ls", name)
	}
	return user, err
}

var errRestricted = errors.New("this key is restricted, so it cannot change who has access; log in with one that has no options")

// mayChangeKeys keeps a login from outgrowing the key that it came by.
func (c *call) mayChangeKeys(of string) error {
	switch {
	case c.Restricted():
		return errRestricted
	case c.Certificate != "" && of == c.User.Name:
		return errors.New("you logged in with a certificate, which a key would outlast, so an admin must change your keys")
	}
	return nil
}

// A listedKey is an entry of key ls --json.
type listedKey struct {
	Fingerprint string   `json:"fingerprint"`
	Type        string   `json:"type"`
	Comment     string   `json:"comment"`
	Options     []string `json:"options,omitempty"`
	Current     bool     `json:"current"`
}

func (c *call) listKeys(user keys.User, asJSON bool) error {
	for _, refused := range user.Refused {
		c.notef("warning: in authorized_keys, %v", refused)
	}
	list, rows := []listedKey{}, [][]string{{"", "FINGERPRINT", "TYPE", "COMMENT", "OPTIONS"}}
	for _, k := range user.Keys {
		l := listedKey{k.Fingerprint(), k.Public.Type(), k.Comment, k.Options, c.Certificate == "" && k.Fingerprint() == c.Key.Fingerprint()}
		list, rows = append(list, l), append(rows, []string{map[bool]string{true: "*"}[l.Current], l.Fingerprint, l.Type, orDash(l.Comment), strings.Join(l.Options, ",")})
	}
	if asJSON {
		return printJSON(c, list)
	}
	c.printTable(rows)
	return nil
}

// flagInComment finds a flag that says whose a key is, or what it may do, where it would go unheeded.
var flagInComment = regexp.MustCompile(`\s--(user|admin|key)\b`)

// addKeys gives a user the keys in the line's text and, if asked, in standard input. All must be usable.
func (c *call) addKeys(name string, admin, fromStdin bool) error {
	if err := c.mayChangeKeys(name); err != nil {
		return err
	}
	if flag := flagInComment.FindString(c.text); flag != "" {
		return usagef("put %s before the key; after it, it would only be part of the key's comment", strings.TrimSpace(flag))
	}
	text := c.text
	if fromStdin {
		raw, err := c.readInput(MaxKeyBytes)
		if err != nil {
			return err
		}
		text += "\n" + charset.Text(raw)
	}
	added, refused := keys.Parse(strings.TrimPrefix(text, "\n"))
	switch {
	case len(refused) > 0:
		return fmt.Errorf("no key was added: %w", refused[0])
	case len(added) == 0 && text != "":
		return errors.New("there is no key in it; give a file such as ~/.ssh/id_ed25519.pub")
	}
	if err := c.Desk.Add(c.ctx, c.User.Name, name, admin, added); err != nil {
		return err
	}
	user, err := c.Desk.Keys.User(name)
	if err == nil {
		c.describeAccess(user)
	}
	return err
}

func (c *call) describeAccess(user keys.User) {
	for _, k := range user.Keys {
		c.printf("%s can log in with %s", user.Name, k.Fingerprint())
	}
	if len(user.Keys) == 0 {
		c.printf("%s has no key yet; use a certificate, or send them the line from: invite %[1]s", user.Name)
	}
	if user.Disabled {
		c.notef("warning: %s is disabled, so no key works until you run: user enable %[1]s", user.Name)
	}
}

func (c *call) removeKey(user keys.User, fingerprint string, force bool) error {
	if err := c.mayChangeKeys(user.Name); err != nil {
		return err
	}
	// A restricted key is no way back, since it cannot add another.
	staysFree := func(k keys.Key) bool {
		return len(k.Options) == 0 && !strings.HasPrefix(k.Fingerprint(), "SHA256:"+strings.TrimPrefix(fingerprint, "SHA256:"))
	}
	if user.Name == c.User.Name && !force && !slices.ContainsFunc(user.Keys, staysFree) {
		return errors.New("that is your only key without options, so you could be locked out; add another first, or put --force")
	}
	removed, err := c.Desk.RemoveKey(c.ctx, c.User.Name, user.Name, fingerprint)
	if err == nil {
		c.printf("removed %s, and ended its connections", removed.Fingerprint())
	}
	return err
}

func lifeFlag(flags *pflag.FlagSet, life time.Duration) *time.Duration {
	flags.Func("expires", fmt.Sprintf("let the invite expire after the duration `D` (default %.0fh)", life.Hours()), func(v string) (err error) {
		if life, err = time.ParseDuration(v); err != nil || life <= 0 || life > maxInviteLife {
			return fmt.Errorf("%.40q is not a duration within the limit of %.0fh; write one like 30m or 48h", v, maxInviteLife.Hours())
		}
		return nil
	})
	return &life
}

func defineInvite(flags *pflag.FlagSet) func(*call) error {
	admin := flags.Bool("admin", false, "make the user an admin")
	revoke := flags.Bool("revoke", false, "void the user's pending invites instead")
	life, asJSON := lifeFlag(flags, userInviteLife), jsonFlag(flags)
	return func(c *call) error {
		switch name := c.word(0); {
		case name == "":
			return usagef("name the user to invite")
		case *revoke:
			return c.revokeInvites(name)
		default:
			return c.invite(keys.Invite{User: name, Admin: *admin}, *life, *asJSON)
		}
	}
}

func (c *call) revokeInvites(name string) error {
	if c.Restricted() {
		return errRestricted
	}
	err := c.Desk.RevokeInvites(c.ctx, c.User.Name, name)
	if err == nil {
		c.printf("the invites for %s no longer work", name)
	}
	return err
}

func (c *call) invite(i keys.Invite, life time.Duration, asJSON bool) error {
	hostKey, err := c.Desk.Keys.HostPublicKey()
	if err := cmp.Or(err, c.mayChangeKeys(i.User)); err != nil {
		return err
	}
	i.By, i.Expires = c.User.Name, time.Now().Add(life)
	login, err := c.Desk.Invite(c.ctx, i)
	if err != nil {
		return err
	}
	line, fingerprint := format.Line(login, c.Address), keys.Key{Public: hostKey}.Fingerprint()
	if i.User != i.By && c.Desk.Keys.Active(i.User) {
		c.notef("warning: %s exists already, so whoever runs this line gets into that account", i.User)
	}
	if asJSON {
		return printJSON(c, struct {
			User    string     `json:"user"`
			Login   string     `json:"login"`
			Command format.SSH `json:"command"`
			Expires time.Time  `json:"expires"`
			HostKey string     `json:"host_key"`
		}{i.User, login, line, i.Expires.UTC().Truncate(time.Second), fingerprint})
	}
	c.printf("%s", line)
	c.notef("It works once, until %s, and enrols the key of whoever runs it as %s. Send it privately.\nThe server's host key is %s.",
		i.Expires.Format(expiryLayout), i.User, fingerprint)
	return nil
}
