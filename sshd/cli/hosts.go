package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"hearth/engine/config"
	"hearth/workspace"
	"hearth/workspace/charset"
	"hearth/workspace/remote"
	"hearth/workspace/sandbox"
)

// settings are the server's as they hold now. A reload replaces them whole.
type settings struct {
	*config.Config
	hosts map[string]workspace.Host // by name
}

// settle prepares the ways to a config's hosts. It connects to none.
func (h *host) settle(c *config.Config) *settings {
	s := &settings{c, map[string]workspace.Host{}}
	asked := h.config.Sandbox // as at the start, like that of this machine
	direct, proxied, _ := passedOn(asked.PassEnv)
	for _, entry := range c.Hosts {
		place := workspace.Host{Name: entry.Name, Way: h.way(c, entry), Env: direct}
		if entry.Sandbox != config.SandboxNone {
			place.Sandbox = &workspace.Sandbox{Network: sandbox.Network(asked.Network), Mounts: entry.Mounts, Proxy: h.proxy}
			if place.Sandbox.Network != sandbox.HostNetwork {
				place.Env = proxied
			}
		}
		if entry.Path != "" {
			place.Env = append(slices.Clip(place.Env), "PATH="+entry.Path)
		}
		s.hosts[entry.Name] = place
	}
	return s
}

// place is [workspace.Options.Place].
func (h *host) place(user string) (workspace.Host, bool) {
	now := h.now.Load()
	entry, ok := now.HostOf(user)
	return now.hosts[entry.Name], ok
}

// elsewhere reports whether a user works on another host. For "", that is whether all do.
func (h *host) elsewhere(user string) bool {
	_, ok := h.place(user)
	return ok
}

func (h *host) way(c *config.Config, entry config.Host) remote.Way {
	if entry.Kind == config.HostCommand {
		// The command may need KUBECONFIG and the like, but it may also pass on all that it has.
		return remote.Command{Args: entry.Command, Env: slices.DeleteFunc(os.Environ(), func(variable string) bool {
			return slices.ContainsFunc(c.Providers, func(p config.Provider) bool { return strings.HasPrefix(variable, p.KeyName+"=") })
		})}
	}
	way := &remote.SSH{
		Identity: func() (ssh.Signer, error) { return h.identity(entry.Identity) }, KnownHosts: filepath.Join(h.dir, "keys", "known_hosts"),
		Dir: entry.Dir, Programs: remote.Programs{Own: h.workers.Command[0]},
	}
	for _, hop := range entry.Route {
		way.Route = append(way.Route, remote.Endpoint(hop))
	}
	if entry.KnownHosts != "" {
		way.KnownHosts = h.resolve(entry.KnownHosts)
	}
	if entry.Binaries != "" {
		way.Programs.Folder = h.resolve(entry.Binaries)
	}
	return way
}

// resolve takes a path in the config as relative to the file's folder, and ~ for the account's home.
func (h *host) resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(h.dir, path)
}

// identity returns the key in a file or, if none is named, the server's own.
func (h *host) identity(file string) (ssh.Signer, error) {
	raw, err := h.keys.HostKey()
	if file != "" {
		raw, err = os.ReadFile(h.resolve(file))
	}
	if err != nil {
		return nil, fmt.Errorf("read the key to log in with: %w", err)
	}
	switch signer, err := ssh.ParsePrivateKey([]byte(charset.Text(raw))); {
	case errors.As(err, new(*ssh.PassphraseMissingError)):
		return nil, fmt.Errorf("the key %s has a passphrase, which a server cannot type; name another as identity, or none to use the server's own", file)
	case err != nil:
		return nil, fmt.Errorf("%s is not a private key (%w); name the file without .pub as identity", file, err)
	default:
		return signer, nil
	}
}
