//go:build unix

package cli

import (
	"io/fs"
	"syscall"

	"github.com/spf13/cobra"

	"hearth/workspace/remote"
	"hearth/workspace/worker"
)

// workerCommand is what the daemon starts for each user. It is the only way
// into the worker's packages, which keeps them out of the build for Windows.
func workerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "worker [--remote] DIR", Hidden: true, Args: cobra.ExactArgs(1)}
	relay := cmd.Flags().Bool("remote", false, "serve a daemon on another host; DIR holds a folder for each user")
	cmd.PreRunE = func(*cobra.Command, []string) error { return shedPortCapability() }
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if isHelper, err := worker.ServeIfHelper(); isHelper {
			return err
		}
		if !*relay {
			return worker.Main(args[0])
		}
		self, err := executable()
		if err != nil {
			return err
		}
		return remote.Relay(cmd.Context(), args[0], []string{self, "worker"})
	}
	return cmd
}

func ownerOf(file fs.FileInfo) int { return int(file.Sys().(*syscall.Stat_t).Uid) }
