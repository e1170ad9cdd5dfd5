//go:build unix

package cli

import (
	"io/fs"
	"syscall"

	"github.com/spf13/cobra"

	"hearth/workspace/worker"
)

// workerCommand is what the daemon starts for each user. It is the only way
// into the worker's packages, which keeps them out of the build for Windows.
func workerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "worker DIR", Hidden: true, Args: cobra.ExactArgs(1),
		PreRunE: func(*cobra.Command, []string) error { return shedPortCapability() },
		RunE:    func(_ *cobra.Command, args []string) error { return worker.Main(args[0]) },
	}
}

func ownerOf(file fs.FileInfo) int { return int(file.Sys().(*syscall.Stat_t).Uid) }
