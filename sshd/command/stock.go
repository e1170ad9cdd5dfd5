package command

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

// SFTP is the line that serves SFTP. It has OpenSSH's name, so that a key's command="…" can force it.
const SFTP = "internal-sftp"

// notFound is the status with which a shell says that there is no such program.
const notFound = 127

// stockCommands are what the clients of sftp, scp, rsync and git send.
func stockCommands() []command {
	var all []command
	add := func(run func(*call) error, names ...string) {
		for _, name := range names {
			all = append(all, command{name: name, stock: true, define: func(*pflag.FlagSet) func(*call) error { return run }})
		}
	}
	add((*call).serveSFTP, SFTP)
	add((*call).serveCopy, "scp", "rsync")
	add((*call).serveGit, "git", "git-upload-pack", "git-upload-archive", "git-receive-pack")
	return all
}

func (c *call) serveSFTP() error {
	c.warnIfFull()
	server, err := c.Client.Machine().SFTP(c.ctx)
	if err != nil {
		return err
	}
	defer server.Close()
	defer context.AfterFunc(c.ctx, panics.Logged(func() { _ = server.Close() }))()
	finished := make(chan struct{})
	go func() { // ends when the channel closes
		defer panics.Handle(func(error) { _ = server.Close() })
		if err := wire.Copy(server, c.In); err == nil {
			close(finished)
			_ = server.CloseWrite()
		}
	}()
	err = wire.Copy(c.console().Out, server)
	select {
	case <-finished:
		return cmp.Or(context.Cause(c.ctx), err)
	default:
		return cmp.Or(context.Cause(c.ctx), errors.New("the SFTP server stopped before its client did; connect again"))
	}
}

// serveCopy runs the far end of scp -O or rsync. Their clients count on a shell to read the line.
func (c *call) serveCopy() error {
	c.warnIfFull()
	status, err := c.Client.Machine().Shell(c.ctx, wire.ShellArgs{Command: c.text}, c.console())
	if status == notFound {
		c.notef("hearth: ask an admin to install %s on the server; sftp, and scp without -O, need nothing there", Name(c.text))
	}
	return c.exited(status, err)
}

// gitRequest reads the line that git sends. git-upload-pack and git upload-pack mean the same.
func gitRequest(line string) (_ wire.GitArgs, ok bool) {
	words, ok := quotedWords(strings.TrimLeft(line, spaces)[len("git"):])
	if !ok || len(words) != 2 {
		return wire.GitArgs{}, false
	}
	service := wire.GitService(strings.TrimPrefix(words[0], "-"))
	return wire.GitArgs{Service: service, Path: words[1]}, slices.Contains([]wire.GitService{wire.UploadPack, wire.UploadArchive, wire.ReceivePack}, service)
}

// quotedWords splits a line by a shell's quotes and backslashes. It expands nothing, since
// this is the daemon: ~name would look up the host's accounts.
func quotedWords(line string) (words []string, closed bool) {
	var word []byte // nil between words
	var quote byte
	for i := 0; i < len(line); i++ {
		b := line[i]
		if quote == 0 && strings.IndexByte(spaces, b) >= 0 {
			if word != nil {
				words, word = append(words, string(word)), nil
			}
			continue
		}
		if word == nil {
			word = []byte{}
		}
		switch {
		case quote != 0 && b == quote:
			quote = 0
		case quote == 0 && (b == '\'' || b == '"'):
			quote = b
		case quote != '\'' && b == '\\' && i+1 < len(line):
			i++
			word = append(word, line[i])
		default:
			word = append(word, b)
		}
	}
	if word != nil {
		words = append(words, string(word))
	}
	return words, quote == 0
}

func (c *call) serveGit() error {
	args, ok := gitRequest(c.text)
	if !ok {
		c.notef("hearth: to run git in a workspace, put sh before it")
		return exit(ExitUsage)
	}
	machine := c.Client.Machine()
	if i := slices.IndexFunc(c.Environ, func(v string) bool { return strings.HasPrefix(v, "GIT_PROTOCOL=") }); i >= 0 {
		machine = machine.With(c.Environ[i])
	}
	if args.Service == wire.ReceivePack {
		if err := machine.Room(c.ctx); err != nil {
			return err
		}
	}
	return c.exited(machine.Git(c.ctx, args, c.console()))
}
