package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hearth/engine/config"
	"hearth/keys"
	"hearth/workspace"
	"hearth/workspace/egress"
	"hearth/workspace/sandbox"
)

// confine gives the workers the sandbox that the config asks for, as far as this host can.
func (h *host) confine(ctx context.Context) error {
	asked := h.config.Sandbox
	direct, proxied, _ := passedOn(asked.PassEnv)
	if asked.Mode != config.SandboxNone {
		box, err := h.plan()
		if err != nil {
			return err
		}
		if h.unconfined, err = h.probe(ctx, box); err != nil {
			return err
		}
	}
	h.workers.Env = direct
	switch box := h.workers.Sandbox; {
	case box != nil && box.Network != sandbox.HostNetwork:
		h.workers.Env = proxied
	case box != nil:
	case asked.Mode == config.SandboxNamespaces:
		h.barred = fmt.Errorf("the config demands a sandbox, and none can start: %w.\nTo get one, %s", h.unconfined, sandbox.Advice())
	case asked.Network == config.NetworkNone:
		h.barred = fmt.Errorf(`sandbox.network = "none" needs a sandbox, and there is none: %w`, cmp.Or(h.unconfined, errors.New(`sandbox.mode is "none"`)))
	}
	if h.elsewhere("") {
		return nil
	}
	return h.barred
}

func (h *host) openProxy() (err error) {
	asked := h.config.Sandbox
	_, _, upstream := passedOn(asked.PassEnv)
	h.proxy, err = egress.New(egress.Options{Allow: asked.AllowHosts, Upstream: upstream, Refused: func(r *egress.RefusedError) {
		h.log.Info("the proxy refused an address that is not in sandbox.allow_hosts", "address", r.Address, "kind", r.Kind)
	}})
	return err
}

func (h *host) plan() (*workspace.Sandbox, error) {
	asked := h.config.Sandbox
	box := &workspace.Sandbox{Network: sandbox.Network(asked.Network), Mounts: asked.Mounts, Proxy: h.proxy}
	for _, dir := range []string{h.dir, h.workers.Dir, filepath.Join(h.dir, "keys")} { // each may be a link to another volume
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		resolved, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(box.Hidden, func(hidden string) bool { return strings.HasPrefix(resolved, hidden+"/") }) {
			box.Hidden = append(box.Hidden, resolved)
		}
	}
	return box, nil
}

// probe takes up box if it works. Otherwise the fault is the host's, or the
// config's, which must not be taken for a reason to go without.
func (h *host) probe(ctx context.Context, box *workspace.Sandbox) (hostFault, configFault error) {
	opts := h.workers
	opts.Sandbox = box
	greeting, err := workspace.Probe(ctx, opts)
	if err == nil {
		h.workers.Sandbox, h.inside = box, greeting
		return nil, nil
	}
	if len(box.Mounts) > 0 {
		box.Mounts = nil
		if _, bare := workspace.Probe(ctx, opts); bare == nil {
			return nil, fmt.Errorf("sandbox.mounts: %w", err)
		}
	}
	return err, nil
}

// unseen returns the folders of the daemon's PATH that a sandbox does not have.
func (h *host) unseen() (dirs []string) {
	inside := filepath.SplitList(h.inside.Path)
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if programs, _ := os.ReadDir(dir); len(programs) > 0 && filepath.IsAbs(dir) && !slices.Contains(inside, dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// passedOn returns the daemon's variables of these names. Where a worker has a
// network of its own, it is the daemon that uses the host's proxy, so the
// worker gets the list without that.
func passedOn(names []string) (all, withoutProxy []string, upstream egress.Upstream) {
	settings := map[string]*string{"HTTP_PROXY": &upstream.HTTP, "HTTPS_PROXY": &upstream.HTTPS, "NO_PROXY": &upstream.NoProxy}
	for _, name := range names {
		value := os.Getenv(name)
		if value == "" {
			continue
		}
		all = append(all, name+"="+value)
		if setting := settings[strings.ToUpper(name)]; setting != nil {
			*setting = value
		} else {
			withoutProxy = append(withoutProxy, name+"="+value)
		}
	}
	return all, withoutProxy, upstream
}

// alone reports whether no other user can log in.
func (h *host) alone(user string) bool {
	users, _ := h.keys.Users() // one who is damaged cannot
	return !slices.ContainsFunc(users, func(u keys.User) bool { return u.Name != user && !u.Disabled })
}

// admit keeps a server that lacks a sandbox to one user, unless its admin has chosen otherwise.
func (h *host) admit(user string) error { return h.admitBy(h.now.Load().Config, user) }

func (h *host) admitBy(c *config.Config, user string) error {
	local := func(u keys.User) bool { _, placed := c.HostOf(u.Name); return !placed && !u.Disabled }
	if h.barred != nil && local(keys.User{Name: user}) {
		return h.barred
	}
	if h.unconfined == nil || h.alone(user) {
		return nil
	}
	// Whoever works here can read the others' sessions, wherever those work.
	if users, _ := h.keys.Users(); !local(keys.User{Name: user}) && !slices.ContainsFunc(users, local) {
		return nil
	}
	return fmt.Errorf(`this server has no sandbox, so it serves one user only: two could read each other's files and its API keys. `+
		`To get a sandbox, %s. If the users trust each other, set mode = "none" under [sandbox] in the server's config.toml`, sandbox.Advice())
}

// caveat is what a user must know who would otherwise count on a sandbox.
func (h *host) caveat() string {
	if h.unconfined == nil {
		return ""
	}
	return "there is NO SANDBOX on this server, so commands can do all that its account can; to get one, " + sandbox.Advice()
}

// divideCgroup lets the kernel hold each user to their memory, if the daemon has a cgroup to divide.
func (h *host) divideCgroup() {
	err := errors.New("there is no sandbox")
	if box := h.workers.Sandbox; box != nil {
		box.Cgroup, err = sandbox.Delegated()
	}
	users, _ := h.keys.Users()
	limited := func(u keys.User) bool { return h.config.Limits(u.Name).Memory > 0 && !h.elsewhere(u.Name) }
	if err != nil && (limited(keys.User{}) || slices.ContainsFunc(users, limited)) {
		h.log.Warn("limits.memory is NOT enforced; run the server as a systemd service with Delegate=yes", "err", err)
	}
}
