package command

import (
	"maps"
	"slices"

	"github.com/spf13/pflag"

	"hearth/engine/event"
	"hearth/engine/state"
)

func shareCommands() []command {
	return []command{
		{name: "share", arguments: "ID USER [--write] | ID [--json]", summary: "let a teammate watch a session or take part; list who has it", words: 2, define: defineShare},
		{name: "unshare", arguments: "ID USER", summary: "take a session back from a teammate, at once", words: 2, define: defineUnshare},
	}
}

// owns and canAct only choose what is worth saying. The engine is what refuses.
func (c *call) owns(s state.Summary) bool { return s.Access(c.User.Name) == event.Owner }

func (c *call) canAct(s state.Summary) bool { return s.Access(c.User.Name).Includes(event.Write) }

// A member is an entry of share --json.
type member struct {
	User   string       `json:"user"`
	Access event.Access `json:"access"`
}

func defineShare(flags *pflag.FlagSet) func(*call) error {
	write := flags.Bool("write", false, "let them prompt, stop and approve too, which runs code as you")
	asJSON := jsonFlag(flags)
	return func(c *call) error {
		s, err := c.session()
		guest := c.word(1)
		switch {
		case err != nil:
			return err
		case guest == "" && *write:
			return usagef("name the user to share it with")
		case guest == "":
			return c.listMembers(s, *asJSON)
		}
		if err := c.Client.Share(c.ctx, s.ID, guest, *write); err != nil {
			return err
		}
		access, verb := event.Read, "watch"
		if *write {
			access, verb = event.Write, "take part in"
			c.notef("warning: %s's prompts run code as you, with your files and secrets and on your bill; end that with: %s",
				guest, c.SSH.Command("unshare %s %s", s.ID, guest))
		}
		if *asJSON {
			return printJSON(c, member{guest, access})
		}
		c.notef("%s can now %s session %s, and read all of its past. They open it with:", guest, verb, s.ID)
		c.printf("%s", c.SSH.Terminal("attach %s", s.ID))
		return nil
	}
}

func (c *call) listMembers(s state.Summary, asJSON bool) error {
	members := []member{{s.User, event.Owner}}
	for _, guest := range slices.Sorted(maps.Keys(s.Guests)) {
		members = append(members, member{guest, s.Guests[guest]})
	}
	if asJSON {
		return printJSON(c, members)
	}
	rows := [][]string{{"USER", "ACCESS"}}
	for _, m := range members {
		rows = append(rows, []string{m.User, string(m.Access)})
	}
	c.printTable(rows)
	return nil
}

func defineUnshare(*pflag.FlagSet) func(*call) error {
	return func(c *call) error {
		s, err := c.session()
		guest := c.word(1)
		switch {
		case err != nil:
			return err
		case guest == "":
			return usagef("name the user to take it from; share %s lists them", s.ID)
		}
		if err := c.Client.Unshare(c.ctx, s.ID, guest); err != nil {
			return err
		}
		c.notef("%s no longer has session %s", guest, s.ID)
		if s.Open() && s.Access(guest) == event.Write {
			c.notef("its open turn goes on, whoever asked for it; end that with: %s", c.SSH.Command("stop %s", s.ID))
		}
		return nil
	}
}
