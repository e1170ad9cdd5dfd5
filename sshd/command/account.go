package command

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"hearth/keys"
	"hearth/workspace/charset"
)

func accountCommands() []command {
	return []command{
		{
			name: "secret", arguments: "set NAME | ls | rm NAME", summary: "keep an API key or a token; its value comes from standard input",
			verbs: []string{"set", "ls", "rm"}, words: 2, text: true, ownsInput: true, define: defineSecret,
		},
		{name: "whoami", arguments: "[--json]", summary: "print your user name", define: defineWhoami},
	}
}

func defineSecret(flags *pflag.FlagSet) func(*call) error {
	asJSON := jsonFlag(flags)
	return func(c *call) error {
		switch verb, name := c.word(0), c.word(1); {
		case c.text != "":
			return usagef("a value on the command line ends up in your shell's history; give it on standard input")
		case verb == "set" && name != "":
			return c.setSecret(name)
		case verb == "rm" && name != "":
			return c.Desk.Keys.RemoveSecret(c.User.Name, name)
		case verb == "ls" && name == "":
			names, err := c.Desk.Keys.SecretNames(c.User.Name)
			if err == nil && *asJSON {
				return printJSON(c, append([]string{}, names...))
			}
			for _, name := range names {
				c.printf("%s", name)
			}
			return err
		}
		return usagef("secret takes set NAME, ls or rm NAME")
	}
}

func (c *call) setSecret(name string) (err error) {
	if err := keys.CheckSecretName(name); err != nil {
		return usageError(err.Error())
	}
	var value string
	if c.Terminal != nil {
		c.notef("Paste the value of %s, then press Enter. It will not be shown.", name)
		value, err = c.readLine(keys.MaxSecretBytes)
	} else {
		var raw []byte
		raw, err = c.readInput(keys.MaxSecretBytes)
		if err == nil && (charset.Binary(raw) || charset.StrayLine(raw) > 0) {
			return errors.New("the value is not UTF-8 text; convert it with iconv, or encode it with base64")
		}
		value = charset.Text(raw)
	}
	if err := cmp.Or(err, context.Cause(c.ctx)); err != nil { // access may have ended meanwhile
		return err
	}
	if value = strings.TrimSpace(value); value == "" {
		return errors.New("the value is empty; give it on standard input, or use ssh -t to paste it")
	}
	if err := c.Desk.Keys.SetSecret(c.User.Name, name, value); err != nil {
		return err
	}
	c.notef("saved %s", name)
	return nil
}

func defineWhoami(flags *pflag.FlagSet) func(*call) error {
	asJSON := jsonFlag(flags)
	return func(c *call) error {
		if *asJSON {
			return printJSON(c, struct {
				User  string `json:"user"`
				Admin bool   `json:"admin"`
				Key   string `json:"key"`
			}{c.User.Name, c.User.Admin, c.Key.Fingerprint()})
		}
		c.printf("%s", c.User.Name)
		return nil
	}
}
