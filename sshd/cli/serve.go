package cli

import (
	"cmp"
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

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"hearth/engine"
	"hearth/engine/config"
	"hearth/engine/store"
	"hearth/keys"
	"hearth/sshd"
	"hearth/workspace"
)

// A daemon is one run of hearth serve.
type daemon struct {
	dir    string
	keys   *keys.Store
	layers config.Layers
	config *config.Config
	log    *slog.Logger
	out    io.Writer // for the person who started it
}

func serveCommand(data *dataDir) *cobra.Command {
	var listen, model string
	var enrol bool
	cmd := &cobra.Command{Use: "serve", Short: "Run the server", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&listen, "listen", "", "the `ADDR` to listen on (default 127.0.0.1:2222)")
	cmd.Flags().StringVar(&model, "model", "", "the default model `REF`, over any config file's")
	cmd.Flags().BoolVar(&enrol, "enrol", false, "if there are no users, enrol yourself as admin with the keys in ~/.ssh")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		d := &daemon{out: cmd.OutOrStdout(), log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))}
		if d.dir, d.keys, err = data.open(); err != nil {
			return err
		}
		lock := flock.New(filepath.Join(d.dir, "lock"))
		if held, err := lock.TryLock(); !held {
			return cmp.Or(err, fmt.Errorf("another server is using %s; stop it, or name another folder with --data", d.dir))
		}
		defer lock.Close()
		if err := d.configure(listen, model); err != nil {
			return err
		}
		if enrol {
			if err := enrolOwner(d.keys, d.out); err != nil {
				return err
			}
		}
		return d.serve(cmd.Context())
	}
	return cmd
}

func (d *daemon) configure(listen, model string) (err error) {
	if d.layers.Flags, err = config.Flags(listen, model); err != nil {
		return err
	}
	if d.layers.Server, err = config.ReadFile(config.Server, filepath.Join(d.dir, "config.toml")); err != nil {
		return err
	}
	d.config = d.layers.Merge()
	for _, warning := range d.config.Warnings {
		d.log.Warn("config", "warning", warning)
	}
	_, err = d.config.Model("")
	return err
}

// serve runs until a signal. Parts stop in the reverse of the order that they
// depend on each other, but the engine before the SSH server, so that clients
// hear how their turns stand.
func (d *daemon) serve(ctx context.Context) (err error) {
	ctx, stopSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stopSignals()
	// Work must go on when the terminal or the pipe that the daemon writes to closes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	slog.SetDefault(d.log) // for the libraries

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", d.config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	db, err := store.Open(ctx, filepath.Join(d.dir, "hearth.db"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	self, err := executable()
	if err != nil {
		return err
	}
	users := filepath.Join(d.dir, "users")
	workers := workspace.NewPool(workspace.Options{Dir: users, Command: []string{self, "worker"}, Log: d.log})
	defer workers.Close()
	e, err := engine.Start(ctx, engine.Options{
		Store: db, Workers: workers, Secrets: d.keys, Getenv: os.Getenv, Server: d.layers.Server, Flags: d.layers.Flags, UsersDir: users, Log: d.log,
		Accounts: d.keys, Audit: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	server, err := sshd.New(sshd.Options{Engine: e, Keys: d.keys, PublicAddress: d.config.PublicAddress, Log: d.log})
	if err != nil {
		e.Close()
		return err
	}

	d.log.Info("listening", "address", listener.Addr(), "data", d.dir)
	d.welcome(listener.Addr())
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err = <-served:
	case <-ctx.Done():
	}
	stopSignals() // a second signal kills at once, which loses nothing either
	d.log.Info("shutting down")
	e.Close()
	server.Close()
	return err
}

// executable returns a path to this program that outlasts an upgrade of its file.
func executable() (string, error) {
	if _, err := os.Stat("/proc/self/exe"); err == nil {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}
