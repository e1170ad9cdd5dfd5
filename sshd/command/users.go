package command

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"hearth/sshd/admin"
	"hearth/workspace/disk"
)

func userCommands() []command {
	return []command{{
		name: "user", arguments: "add NAME [--admin] [--key - | KEY] | ls [--json] | admin NAME on|off | " +
			"stop NAME | disable NAME | enable NAME | rm NAME [--purge]",
		summary: "manage the users", verbs: []string{"add", "ls", "admin", "stop", "disable", "enable", "rm"},
		words: 2, text: true, ownsInput: true, admin: true, define: defineUser,
	}, certificateCommand}
}

func defineUser(flags *pflag.FlagSet) func(*call) error {
	makeAdmin := flags.Bool("admin", false, "with add, make the user an admin")
	keyFile := flags.String("key", "", "with add, `-` reads public keys from standard input")
	purge := flags.Bool("purge", false, "with rm, delete the user's files and sessions instead of archiving them")
	asJSON := jsonFlag(flags)
	return func(c *call) error {
		switch verb, name := c.word(0), c.word(1); {
		case (verb == "ls" || verb == "") && name == "":
			return c.listUsers(*asJSON)
		case *purge && verb != "rm", (*makeAdmin || *keyFile != "") && verb != "add":
			return usagef("--purge goes with rm, and --admin and --key go with add")
		case verb == "add" && name != "" && *keyFile != "" && *keyFile != "-":
			return usagef("the server cannot read your files; write: user add %s --key - < %s", name, *keyFile)
		case verb == "add" && name != "":
			return c.addUser(name, *makeAdmin, *keyFile != "")
		case verb == "admin":
			return c.setAdmin(name, strings.TrimSpace(c.text))
		case name == "" || c.text != "":
		case verb == "stop":
			return c.stopUser(name)
		case verb == "disable" || verb == "enable" || verb == "rm":
			return c.changeAccess(verb, name, *purge)
		}
		return usagef("user takes ls, or one of add, admin, stop, disable, enable and rm with a name")
	}
}

func (c *call) addUser(name string, admin, fromStdin bool) error {
	_, absent := c.Desk.Keys.User(name)
	if err := c.addKeys(name, admin, fromStdin); err != nil {
		return err
	}
	if admin {
		c.printf("%s is an admin", name)
	}
	if absent == nil {
		c.notef("warning: %s existed already, so this has added to that account", name)
	}
	return nil
}

func (c *call) setAdmin(name, setting string) error {
	if name == "" || setting != "on" && setting != "off" {
		return usagef("user admin takes a name, and then on or off")
	}
	if c.Restricted() {
		return errRestricted
	}
	if err := c.Desk.SetAdmin(c.ctx, c.User.Name, name, setting == "on"); err != nil {
		return err
	}
	if setting == "on" {
		c.printf("%s is an admin", name)
	} else {
		c.printf("%s is not an admin, and the invites for and by them are revoked", name)
	}
	return nil
}

func (c *call) stopUser(name string) error {
	turns, err := c.Desk.Stop(c.ctx, c.User.Name, name)
	if err == nil {
		c.printf("stopped the processes of %s, and %d of their turns; they can start more, unless you disable them", name, turns)
	}
	return err
}

func (c *call) changeAccess(verb, name string, purge bool) (err error) {
	var done string
	switch {
	case c.Restricted():
		return errRestricted
	case verb == "disable":
		done, err = "is shut out, and their work is stopped; all that is theirs is kept", c.Desk.Disable(c.ctx, c.User.Name, name)
	case verb == "enable":
		done, err = "can log in again", c.Desk.Enable(c.ctx, c.User.Name, name)
	case purge:
		done = "is removed, with their files and sessions"
		_, err = c.Desk.Remove(c.ctx, c.User.Name, name, true)
	default:
		var archive string
		if archive, err = c.Desk.Remove(c.ctx, c.User.Name, name, false); archive != "" {
			archive = "; their files are in " + archive
		}
		done = "is removed" + archive
	}
	if err == nil {
		c.printf("%s %s", name, done)
	}
	return err
}

// A listedUser is an entry of user ls --json.
type listedUser struct {
	Name        string    `json:"name"`
	Admin       bool      `json:"admin"`
	Disabled    bool      `json:"disabled"`
	Keys        []string  `json:"keys"`
	Created     time.Time `json:"created"`
	TodayUSD    float64   `json:"today_usd"`
	MonthUSD    float64   `json:"month_usd"`
	Sessions    int       `json:"sessions"`
	Running     int       `json:"running_turns"`
	Worker      bool      `json:"worker"`
	Processes   int       `json:"processes"`
	MemoryBytes int64     `json:"memory_bytes"`
	DiskBytes   int64     `json:"disk_bytes"`
}

func listedUserOf(s admin.Standing) listedUser {
	l := listedUser{s.Name, s.Admin, s.Disabled, []string{}, s.Created, s.TodayUSD, s.MonthUSD, s.Sessions, s.Running, s.Worker, s.Processes, s.Memory, s.Disk}
	for _, k := range s.Keys {
		l.Keys = append(l.Keys, k.Fingerprint())
	}
	return l
}

func (c *call) listUsers(asJSON bool) error {
	users, damaged := c.Desk.Users(c.ctx)
	list, rows := []listedUser{}, [][]string{{"NAME", "ROLE", "KEYS", "TODAY", "MONTH", "TURNS", "PROCESSES", "MEMORY", "DISK"}}
	for _, u := range users {
		role := "user"
		if u.Admin {
			role = "admin"
		}
		if u.Disabled {
			role += ", disabled"
		}
		for _, refused := range u.Refused {
			c.notef("warning: in the authorized_keys of %s, %v", u.Name, refused)
		}
		list, rows = append(list, listedUserOf(u)), append(rows, []string{
			u.Name, role, strconv.Itoa(len(u.Keys)), fmt.Sprintf("$%.2f", u.TodayUSD), fmt.Sprintf("$%.2f", u.MonthUSD),
			strconv.Itoa(u.Running), strconv.Itoa(u.Processes), disk.Size(u.Memory), disk.Size(u.Disk),
		})
	}
	if asJSON {
		return cmp.Or(printJSON(c, list), damaged)
	}
	c.printTable(rows)
	invites, err := c.Desk.Keys.Invites(time.Now())
	for _, i := range invites {
		name := i.User
		if i.Admin {
			name += " (admin)"
		}
		c.notef("invited: %s, by %s, until %s", name, admin.Actor(i.By), i.Expires.Format(expiryLayout))
	}
	return errors.Join(damaged, err)
}
