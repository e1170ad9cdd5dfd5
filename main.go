// Hearth is a coding agent that lives on a server, and is reached by ssh.
package main

import (
	"os"

	"hearth/sshd/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
