package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"hearth/engine"
	"hearth/engine/config"
	"hearth/engine/notify"
	"hearth/sshd"
	"hearth/sshd/admin"
	"hearth/workspace/disk"
	"hearth/workspace/panics"
)

func serveCommand(data *dataDir) *cobra.Command {
	var listen, model, grace string
	var enrol bool
	cmd := &cobra.Command{Use: "serve", Short: "Run the server", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&listen, "listen", "", "the `ADDR` to listen on (default 127.0.0.1:2222)")
	cmd.Flags().StringVar(&model, "model", "", "the default model `REF`, over any config file's")
	cmd.Flags().StringVar(&grace, "grace", "", "at shutdown, let running tools finish for the duration `D` (default 30s)")
	cmd.Flags().BoolVar(&enrol, "enrol", false, "if there are no users, enrol yourself as admin with the keys in ~/.ssh")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		h := &host{log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))}
		if h.layers.Flags, err = config.Flags(listen, model); err == nil {
			h.layers.Flags, err = h.layers.Flags.WithGrace(grace)
		}
		if err != nil {
			return err
		}
		systemd := findSupervisor()
		if h.dir, h.keys, err = data.open(); err != nil {
			return err
		}
		lock, other, err := claim(cmd.Context(), h.dir)
		if other != nil {
			err = errors.Join(fmt.Errorf("another server is using %s; stop it, or name another folder with --data", h.dir), other.Close())
		}
		if err != nil {
			return err
		}
		defer lock.Close()
		if err := h.prepare(cmd.Context()); err != nil {
			return err
		}
		if enrol {
			if err := enrolOwner(h.keys, cmd.OutOrStdout()); err != nil {
				return err
			}
		}
		return h.serve(cmd.Context(), cmd.OutOrStdout(), systemd)
	}
	return cmd
}

// prepare finds all that would keep the server from working, before it takes up a turn or a client.
func (h *host) prepare(ctx context.Context) error {
	if err := h.configure(); err != nil {
		return err
	}
	if err := h.confine(ctx); err != nil {
		return err
	}
	if err := h.vet(h.config); err != nil {
		return err
	}
	h.divideCgroup()
	h.workers.Reserve = disk.Reserve{Path: filepath.Join(h.dir, "reserve"), Size: h.config.Reserve}
	return nil
}

// serve runs until a signal. Parts stop in the reverse of the order that they
// depend on each other, but the engine before the SSH server, so that clients
// hear how their turns stand.
func (h *host) serve(ctx context.Context, out io.Writer, systemd supervisor) (err error) {
	ctx, stopSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stopSignals()
	// Work must go on when the terminal or the pipe that the daemon writes to closes.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	slog.SetDefault(h.log) // for the libraries

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	scrapes, err := h.listenForScrapes(ctx)
	if err != nil {
		return err
	}
	defer scrapes.close()
	control, removeControl, err := h.listenForRequests(ctx)
	if err != nil {
		return err
	}
	defer removeControl()
	closeAll, err := h.assemble(ctx, func(opts engine.Options) (*engine.Engine, error) {
		opts.Voice = func() notify.Voice { return h.voice(listener.Addr()) }
		opts.Observe = scrapes.observer()
		return engine.Start(ctx, opts)
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeAll()) }()
	server, err := sshd.New(sshd.Options{Desk: h.desk, Log: h.log})
	if err != nil {
		return err
	}
	h.desk.Daemon = &admin.Daemon{
		Version: thisBuild().Version, Address: listener.Addr().String(), PID: os.Getpid(), Started: time.Now(),
		Connections: server.Connections, Reload: h.reload, Reloaded: func() admin.Reloaded { return *h.reloaded.Load() },
	}
	defer server.Close()
	defer h.takeRequests(ctx, control, listener.Addr().String())()
	scrapes.serve(h.desk, h.log)

	h.log.Info("listening", "address", listener.Addr(), "data", h.dir, "sandbox", h.workers.Sandbox != nil)
	h.welcome(out, listener.Addr())
	served := make(chan error, 1)
	go func() { served <- panics.Catch(func() error { return server.Serve(listener) }) }()
	if err := systemd.ready(ctx); err != nil {
		h.log.Warn("cannot report that the server is ready", "err", err)
	}
	defer h.reloadAt(ctx, hangups)()
	select {
	case err = <-served:
	case <-ctx.Done():
	}
	stopSignals() // a second signal kills at once, which loses nothing either
	grace := h.now.Load().ShutdownGrace
	h.log.Info("shutting down", "grace", grace)
	_ = systemd.stopping(context.WithoutCancel(ctx), grace) // it finds out anyway
	h.desk.Engine.Close()
	return err
}
