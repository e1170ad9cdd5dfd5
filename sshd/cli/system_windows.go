package cli

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

func workerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "worker DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(*cobra.Command, []string) error {
			return errors.New("a worker cannot run on Windows; place users on a Linux host with [[hosts]] in the server's config.toml, or run Hearth in WSL")
		},
	}
}

// ownerOf takes every file for this account's: a new one gets its folder's access list, so it locks nobody out.
func ownerOf(fs.FileInfo) int { return os.Geteuid() }
