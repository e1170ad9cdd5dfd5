package command

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/crypto/ssh"

	"hearth/keys"
	"hearth/workspace/charset"
)

var certificateCommand = command{
	name: "cert", arguments: "revoke --serial N | revoke --id KEY_ID | revoke --key - | ls [--json]",
	summary: "revoke certificates, or list the revocations", verbs: []string{"revoke", "ls"},
	words: 1, ownsInput: true, admin: true, define: defineCert,
}

func defineCert(flags *pflag.FlagSet) func(*call) error {
	serial := flags.String("serial", "", "revoke the certificates with the serial number `N`")
	id := flags.String("id", "", "revoke the certificates with this `KEY_ID`, also those signed later; - reads it from standard input")
	key := flags.String("key", "", "`-` reads a certificate from standard input, or a public key to revoke all of its own")
	asJSON := jsonFlag(flags)
	return func(c *call) error {
		given := 0
		for _, value := range []string{*serial, *id, *key} {
			if value != "" {
				given++
			}
		}
		switch verb := c.word(0); {
		case (verb == "ls" || verb == "") && given == 0:
			return c.listRevocations(*asJSON)
		case verb != "revoke" || given != 1:
			return usagef("cert takes ls, or revoke with one of --serial, --id and --key")
		case c.Restricted():
			return errRestricted
		}
		r, err := c.revocation(*serial, *id, *key)
		if err != nil {
			return err
		}
		if err := c.Desk.RevokeCertificates(c.ctx, c.User.Name, r); err != nil {
			return err
		}
		c.printf("revoked: %s %s; connections that depend on it are ended", r.Kind, r.Value)
		return nil
	}
}

// revocation reads the one of three flags that was given.
func (c *call) revocation(serial, id, key string) (keys.Revocation, error) {
	switch {
	case serial != "":
		n, err := strconv.ParseUint(serial, 10, 64)
		if err != nil {
			return keys.Revocation{}, usagef("%.40q is not a serial number; ssh-keygen -L and the audit log show it", serial)
		}
		if n == 0 {
			return keys.Revocation{}, usagef("every certificate that was signed without -z has the serial 0; use --key or --id")
		}
		return keys.Revocation{Kind: keys.BySerial, Value: strconv.FormatUint(n, 10)}, nil
	case id != "" && id != "-":
		return keys.Revocation{Kind: keys.ByID, Value: id}, nil
	case id == "" && key != "-":
		return keys.Revocation{}, usagef("the server cannot read your files; write: cert revoke --key - < %s", key)
	}
	raw, err := c.readInput(MaxKeyBytes)
	if err != nil {
		return keys.Revocation{}, err
	}
	text := strings.TrimRight(charset.Text(raw), "\n")
	if id != "" {
		return keys.Revocation{Kind: keys.ByID, Value: text}, nil
	}
	public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil || strings.Contains(strings.TrimSpace(text), "\n") {
		return keys.Revocation{}, errors.New("give one certificate or public key, such as the file id_ed25519-cert.pub")
	}
	return keys.RevocationOf(public), nil
}

func (c *call) listRevocations(asJSON bool) error {
	all, err := c.Desk.Keys.Revocations()
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(c, all)
	}
	rows := [][]string{{"REVOKED", "KIND", "VALUE"}}
	for _, r := range all {
		rows = append(rows, []string{r.Time.Local().Format(expiryLayout), string(r.Kind), r.Value})
	}
	c.printTable(rows)
	return nil
}
