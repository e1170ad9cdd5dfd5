package cli

import "github.com/spf13/cobra"

// certCommand is `hearth cert`, which package command carries out as it does over SSH.
func certCommand(data *dataDir) *cobra.Command {
	revoke := &cobra.Command{
		Use: "revoke FILE-cert.pub | --serial N | --id KEY_ID", Short: "Void certificates, and end their connections",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				if err := cmd.Flags().Set("key", args[0]); err != nil {
					return err
				}
			}
			return data.relay(cmd, nil)
		},
	}
	revoke.Flags().String("serial", "", "revoke the certificates with the serial number `N`")
	revoke.Flags().String("id", "", "revoke the certificates with this `KEY_ID`, also those signed later")
	revoke.Flags().String("key", "", "revoke the certificate in `FILE`, or all those of the public key in it")

	list := &cobra.Command{Use: "ls", Short: "List the revocations", Args: cobra.NoArgs, RunE: data.relay}
	list.Flags().Bool("json", false, "print JSON")

	cert := &cobra.Command{
		Use: "cert revoke|ls", Short: "Revoke certificates, with the server up or down", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cert.AddCommand(revoke, list)
	return cert
}
