package install

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"

	"hearth/deploy"
	"hearth/engine/config"
	"hearth/keys"
	"hearth/tui/format"
)

// A candidate is who becomes the first admin.
type candidate struct{ name, home string }

func (h *Host) firstAdmin(ctx context.Context, name string) (candidate, error) {
	login := cmp.Or(h.Getenv("SUDO_USER"), h.Getenv("DOAS_USER"), h.Getenv("USER"), "root")
	invoker, err := h.account(ctx, login)
	if err != nil {
		return candidate{}, fmt.Errorf("find out who is installing: %w", err)
	}
	if name == "" {
		if name = strings.ToLower(login); name == "root" || keys.CheckName(name) != nil {
			name = "admin"
		}
	}
	if err := keys.CheckName(name); err != nil {
		return candidate{}, fmt.Errorf("--admin: %w", err)
	}
	return candidate{name, invoker.home}, nil
}

// enrol goes through the installed program, which acts as the service's account, and says how to get in.
func (h *Host) enrol(ctx context.Context, program string, admin candidate, settings *config.Config) error {
	hearth := func(input string, args ...string) (string, error) {
		return h.run(ctx, input, program, append(args, "--data", deploy.DataDir)...)
	}
	listed, err := hearth("", "user", "ls", "--json")
	if err != nil {
		return err
	}
	var users []json.RawMessage
	if err := json.Unmarshal([]byte(listed), &users); err != nil {
		return fmt.Errorf("read the list of users: %w", err)
	}
	line, news := string(format.Line("", address(settings))), "It has its users already. Connect with:"
	if len(users) == 0 {
		if found, sources := h.KeysIn(h.at(admin.home)); len(found) > 0 {
			_, err = hearth(keyLines(found), "user", "add", admin.name, "--admin", "--key", "-")
			news = fmt.Sprintf("Its admin is %s, with the keys in %s. Connect with:", admin.name, strings.Join(sources, " and "))
		} else {
			line, err = hearth("", "invite", admin.name, "--admin")
			news = fmt.Sprintf("%s/.ssh has no key to enrol. Run this on your own machine to become the admin %s. It works once:", admin.home, admin.name)
		}
	}
	if err != nil {
		return err
	}
	h.say("\nHearth is running. %s\n\n  %s\n", news, line)
	if key, err := h.hostKey(); err == nil {
		h.say("Its host key is %s.", key.Fingerprint())
	}
	h.say("Check the server with `sudo hearth doctor`, and add a teammate with `sudo hearth invite NAME`.")
	return nil
}

func (h *Host) hostKey() (keys.Key, error) {
	const dir = deploy.DataDir + "/keys"
	// Opening a store would make it, as root's. The daemon has made this one, and its key, before it said that it was ready.
	if _, err := os.Stat(h.at(dir)); err != nil {
		return keys.Key{}, err
	}
	store, err := keys.Open(h.at(dir))
	if err != nil {
		return keys.Key{}, err
	}
	public, err := store.HostPublicKey()
	return keys.Key{Public: public}, err
}

func keyLines(found []keys.Key) string {
	var lines strings.Builder
	for _, k := range found {
		fmt.Fprintln(&lines, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.Public))), k.Comment)
	}
	return lines.String()
}

// address returns where clients reach the service, as far as can be told from here.
func address(settings *config.Config) string {
	host, port, _ := net.SplitHostPort(settings.Listen)
	if everywhere(host) {
		host, _ = os.Hostname()
	}
	return cmp.Or(settings.PublicAddress, net.JoinHostPort(host, port))
}
