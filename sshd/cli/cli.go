// Package cli is the hearth program, as it is run on the host.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"hearth/keys"
	"hearth/tui/plain"
)

// Main runs the program and returns its exit status: 1 for a failure, 2 for wrong usage.
func Main(args []string, stdout, stderr io.Writer) int {
	var data dataDir
	started := false
	root := &cobra.Command{
		Use: "hearth", Short: "Hearth is a coding agent that lives on a server, and is reached by ssh.",
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(*cobra.Command, []string) { started = true },
	}
	root.PersistentFlags().StringVar(&data.flag, "data", "", "the data folder `DIR` (default $HEARTH_DATA, else ~/.local/share/hearth)")
	root.AddCommand(adminCommands(&data)...)
	root.AddCommand(serveCommand(&data))
	root.AddCommand(versionCommand(), completionCommand(), workerCommand())
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(context.Background())
	status, reported := errors.AsType[exitStatus](err)
	switch {
	case err == nil || reported:
		return int(status)
	case !started:
		fmt.Fprintf(stderr, "hearth: %s\nusage: %s\n", plain.Text(err.Error()), cmd.UseLine())
		return 2
	}
	fmt.Fprintln(stderr, "hearth:", plain.Text(err.Error()))
	return 1
}

// An exitStatus ends a command that has said all that there was to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A dataDir is the folder that holds all of a server's state.
type dataDir struct{ flag string }

// open returns the folder's absolute path and its keys, creating both if need be.
func (d *dataDir) open() (string, *keys.Store, error) {
	dir := cmp.Or(d.flag, os.Getenv("HEARTH_DATA"))
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", nil, errors.New("there is no home folder to keep data in; name a folder with --data or HEARTH_DATA")
		}
		dir = filepath.Join(home, ".local", "share", "hearth")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", nil, err
	}
	// Files that root made in another account's folder would lock that account's server out.
	if info, err := os.Stat(filepath.Join(dir, "keys")); err == nil {
		if owner := ownerOf(info); owner != os.Geteuid() {
			return "", nil, fmt.Errorf("%s belongs to another account; run this as that one, with: sudo -u '#%d' hearth …", dir, owner)
		}
	}
	store, err := keys.Open(filepath.Join(dir, "keys"))
	if err != nil {
		return "", nil, fmt.Errorf("%w; name a folder that you can write to with --data", err)
	}
	return dir, store, nil
}
