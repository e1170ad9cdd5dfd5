package cli

import (
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"hearth/workspace/outline/syntax"
)

// release is set by the linker, to what deploy/release/version.sh prints.
var release string

// A build says which program this is.
type build struct {
	Version    string `json:"version"`
	Go         string `json:"go"`
	OS         string `json:"os"`
	Arch       string `json:"arch"`
	TreeSitter bool   `json:"tree_sitter"`
}

func thisBuild() build {
	b := build{Version: release, Go: runtime.Version(), OS: runtime.GOOS, Arch: runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok && b.Version == "" { // built without make
		b.Version = strings.TrimPrefix(info.Main.Version, "v")
	}
	_, lacks := syntax.Names()
	b.TreeSitter = len(lacks) == 0
	return b
}

func version() string {
	b, with := thisBuild(), "without"
	if b.TreeSitter {
		with = "with"
	}
	return fmt.Sprintf("hearth %s %s %s/%s %s tree-sitter", b.Version, b.Go, b.OS, b.Arch, with)
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(thisBuild())
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), version())
		return err
	}
	return cmd
}
