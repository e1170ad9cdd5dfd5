package command

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"hearth/engine"
	"hearth/tui/format"
	"hearth/tui/plain"
)

func approvalCommands() []command {
	return []command{
		{name: "approve", arguments: "[ID.N] [--always]", summary: "allow a pending call; alone, list what is pending", words: 1, define: defineApprove},
		{name: "deny", arguments: "ID.N [TEXT…]", summary: "refuse a pending call, and tell the agent why", words: 1, text: true, define: defineDeny},
	}
}

func defineApprove(flags *pflag.FlagSet) func(*call) error {
	always := flags.Bool("always", false, "allow exactly this call from now on, by a rule in your config")
	asJSON := jsonFlag(flags)
	return func(c *call) error {
		if c.word(0) == "" && !*always {
			return c.listPending(*asJSON)
		}
		return c.decide(engine.Answer{Allow: true, Always: *always}, *asJSON)
	}
}

func defineDeny(*pflag.FlagSet) func(*call) error {
	return func(c *call) error { return c.decide(engine.Answer{Message: c.text}, false) }
}

func (c *call) decide(answer engine.Answer, asJSON bool) error {
	id, number, numbered := strings.Cut(c.word(0), ".")
	if answer.N, _ = strconv.Atoi(number); id == "" || numbered && answer.N < 1 {
		return usagef("name the request as ID.N, such as k3x9mf.1; approve alone lists them")
	}
	s, err := c.Client.Session(c.ctx, id)
	if err != nil {
		return err
	}
	asked, err := c.Client.Decide(c.ctx, s.ID, answer)
	if err != nil {
		return err
	}
	a := approvalOf(s.ID, asked)
	if asJSON {
		return printJSON(c, a)
	}
	verb := "denied"
	if answer.Allow {
		verb = "approved"
	}
	c.printf("%s %s: %s %s", verb, a.ID, a.Tool, plain.Escaped(a.Subject))
	if answer.Always {
		c.printf("added to permissions.allow in your config: %s", plain.Escaped(asked.Always))
	}
	c.notef("follow it with: %s", c.SSH.Command("wait %s", s.ID))
	return nil
}

func (c *call) listPending(asJSON bool) error {
	sessions, err := c.Client.Sessions(c.ctx)
	if err != nil {
		return err
	}
	pending := []*approval{}
	for _, s := range sessions {
		if s.Pending != nil && c.canAct(s) {
			pending = append(pending, approvalOf(s.ID, *s.Pending))
		}
	}
	if asJSON {
		return printJSON(c, pending)
	}
	if len(pending) == 0 {
		c.notef("nothing is waiting for an approval")
	}
	for _, a := range pending {
		c.printf("%s", c.question(*a, true))
	}
	return nil
}

// question shows all of what an approval is for, and the commands that answer it if the user may.
func (c *call) question(a approval, canAnswer bool) string {
	text := fmt.Sprintf("%s is waiting: %s\n%s", a.ID, format.Question(a.asked), indent("    ", plain.Escaped(a.Subject+"\n"+a.Diff)))
	if canAnswer {
		text += fmt.Sprintf("\nallow it with: %s\nrefuse it with: %s", c.SSH.Command("approve %s", a.ID), c.SSH.Command("deny %s [REASON]", a.ID))
	}
	return text
}
