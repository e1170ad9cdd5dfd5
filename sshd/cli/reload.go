package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"hearth/engine/config"
	"hearth/sshd/admin"
	"hearth/workspace/panics"
)

// reload is [admin.Desk.Reload]. All that can fail comes before any change.
func (h *host) reload(ctx context.Context) (admin.Reloaded, error) {
	h.reloading.Lock()
	defer h.reloading.Unlock()
	var next *config.Config
	err := h.desk.Engine.Reconfigure(func() (layer config.Layer, err error) {
		if layer, err = config.ReadFile(config.Server, filepath.Join(h.dir, "config.toml")); err != nil {
			return layer, err
		}
		next = config.Layers{Server: layer, Flags: h.layers.Flags}.Merge()
		if err := h.vet(next); err != nil {
			return layer, err
		}
		h.now.Store(h.settle(next))
		return layer, h.proxy.Allow(next.Sandbox.AllowHosts) // which the config has checked
	})
	done := *h.reloaded.Load()
	if err != nil {
		h.log.Warn("the new config is refused, and the old one still holds", "err", err)
		done.Refused = err.Error()
		h.reloaded.Store(&done)
		return done, err
	}
	done = admin.Reloaded{At: time.Now(), Warnings: next.Warnings, NeedRestart: next.NeedsRestart(h.config)}
	h.reloaded.Store(&done)
	h.desk.Workers.Review(ctx)
	h.desk.Review()
	h.log.Info("config reloaded", "warnings", done.Warnings, "need_restart", done.NeedRestart)
	return done, nil
}

// vet says why the server could not work by a config. Its last step takes up the
// config's authorities, so the caller takes up the rest if it passes.
func (h *host) vet(c *config.Config) error {
	if _, err := c.Model(""); err != nil {
		return err
	}
	users, _ := h.keys.Users() // the welcome reports any that are damaged
	for _, u := range users {
		if err := h.admitBy(c, u.Name); err != nil && !u.Disabled {
			return fmt.Errorf("%w.\nThe cause: %w", err, h.unconfined)
		}
	}
	if err := h.keys.TrustAuthorities(c.TrustedUserCA); err != nil {
		return fmt.Errorf("server.trusted_user_ca: %w", err)
	}
	return nil
}

// reloadAt reloads at each signal, until ctx ends. wait returns once it has.
func (h *host) reloadAt(ctx context.Context, signals <-chan os.Signal) (wait func()) {
	var reloading sync.WaitGroup
	reloading.Go(panics.Restarting(ctx, func() {
		for {
			select {
			case <-signals:
				_, _ = h.desk.Reload(ctx, "") // the log has the outcome
			case <-ctx.Done():
				return
			}
		}
	}))
	return reloading.Wait
}
