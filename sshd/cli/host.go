package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"hearth/engine"
	"hearth/engine/config"
	"hearth/engine/store"
	"hearth/keys"
	"hearth/sshd/admin"
	"hearth/sshd/audit"
	"hearth/workspace"
	"hearth/workspace/egress"
	"hearth/workspace/wire"
)

// A host is the parts of a server, over a data folder whose lock is held.
type host struct {
	dir  string
	keys *keys.Store
	log  *slog.Logger

	// layers and config are as they were at the start.
	layers config.Layers
	config *config.Config

	now       atomic.Pointer[settings]
	reloaded  atomic.Pointer[admin.Reloaded]
	reloading sync.Mutex

	workers workspace.Options
	proxy   *egress.Proxy
	// unconfined says why there is no sandbox, though the config would have one if it could.
	unconfined error
	// barred says why no worker may start on this machine, though all users can work elsewhere.
	barred error
	inside wire.Greeting // from a sandbox, if there is one

	// broken is what would keep a server from starting. Only doctor goes on after that.
	broken error

	desk    *admin.Desk
	backups backups
}

// configure reads the config, under the flags that h.layers has.
func (h *host) configure() error {
	if h.layers.Server, h.broken = config.ReadFile(config.Server, filepath.Join(h.dir, "config.toml")); h.broken != nil {
		h.layers.Server = config.Layer{}
	}
	h.config = h.layers.Merge()
	for _, warning := range h.config.Warnings {
		h.log.Warn("config", "warning", warning)
	}
	self, err := executable()
	h.workers = workspace.Options{
		Dir: filepath.Join(h.dir, "users"), Command: []string{self, "worker"}, Log: h.log, Idle: h.config.Sandbox.IdleTimeout, Place: h.place,
		Admit: func(user string) error {
			if h.backups.reading(user) {
				return h.admitPorter(user)
			}
			if !h.keys.Active(user) {
				return fmt.Errorf("%s: %w", user, keys.ErrDisabled)
			}
			return h.admit(user)
		},
		Limits: func(user string) workspace.Limits {
			l := h.now.Load().Limits(user)
			return workspace.Limits{Processes: l.Processes, Memory: l.Memory, Disk: l.Disk, FileSize: l.FileSize}
		},
	}
	err = cmp.Or(h.broken, err, h.openProxy())
	h.now.Store(h.settle(h.config))
	h.reloaded.Store(&admin.Reloaded{At: time.Now()})
	return err
}

// assemble opens the database, and puts the workers, an engine and the desk on it.
func (h *host) assemble(ctx context.Context, start func(engine.Options) (*engine.Engine, error)) (closeAll func() error, err error) {
	pool := workspace.NewPool(h.workers) // first, since on a full disk it is what makes room
	db, err := store.Open(ctx, filepath.Join(h.dir, "hearth.db"))
	if err != nil {
		pool.Close()
		return nil, err
	}
	h.desk = &admin.Desk{Keys: h.keys, Workers: pool, Audit: audit.Open(filepath.Join(h.dir, "audit.log"), h.log), Admit: h.admit, Examine: h.examine}
	h.desk.Engine, err = start(engine.Options{
		Store: db, Workers: pool, Secrets: h.keys, Accounts: h.keys, Getenv: os.Getenv, Caveat: h.caveat(),
		ServerFile: filepath.Join(h.dir, "config.toml"), Server: h.layers.Server, Flags: h.layers.Flags, UsersDir: h.workers.Dir, Log: h.log, Audit: h.desk.Audit.Logger,
	})
	if err != nil {
		pool.Close()
		return nil, errors.Join(err, db.Close())
	}
	return func() error {
		h.desk.Engine.Close()
		pool.Close()
		return db.Close()
	}, nil
}

// workerProgram is empty unless the linker sets it. Tests give a daemon that has the race
// detector workers that lack it, since those start several times as fast.
var workerProgram string

// executable returns a path to this program that outlasts an upgrade of its file.
func executable() (string, error) {
	if workerProgram != "" {
		return workerProgram, nil
	}
	if _, err := os.Stat("/proc/self/exe"); err == nil {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}
