package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"hearth/deploy"
	"hearth/keys"
	"hearth/sshd/install"
)

func serviceCommand(data *dataDir) *cobra.Command {
	var opts install.Options
	on := func(act func(*cobra.Command, *install.Host) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, _ []string) error {
			if data.flag != "" && filepath.Clean(data.flag) != deploy.DataDir {
				return fmt.Errorf("the service keeps its data in %s; to keep it on another disk, mount that there", deploy.DataDir)
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			return act(cmd, &install.Host{
				Privileged: os.Geteuid() == 0, Self: self, Getenv: os.Getenv, Out: out,
				KeysIn: func(home string) ([]keys.Key, []string) { return keysIn(home, out) },
			})
		}
	}
	up := &cobra.Command{
		Use: "install", Short: "Set the server up as a systemd service, start it, and enrol you as its admin", Args: cobra.NoArgs,
		RunE: on(func(cmd *cobra.Command, h *install.Host) error { return h.Install(cmd.Context(), opts) }),
	}
	up.Flags().StringVar(&opts.Listen, "listen", "", "the `ADDR` to listen on (default :22)")
	up.Flags().StringVar(&opts.PublicAddress, "public-address", "", "the `HOST[:PORT]` by which users reach it (default this host's name)")
	up.Flags().StringVar(&opts.Model, "model", "", "the default model `REF`")
	up.Flags().StringVar(&opts.Admin, "admin", "", "the `NAME` of the first admin (default your account's)")
	down := &cobra.Command{
		Use: "uninstall", Short: "Stop and remove the service, but keep its data", Args: cobra.NoArgs,
		RunE: on(func(cmd *cobra.Command, h *install.Host) error { return h.Uninstall(cmd.Context(), opts.DryRun) }),
	}
	service := &cobra.Command{
		Use: "service install|uninstall", Short: "Run the server as a systemd service", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	service.PersistentFlags().BoolVar(&opts.DryRun, "dry-run", false, "say what would be done, and change nothing")
	service.AddCommand(up, down)
	return service
}
