package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hearth/workspace/disk"
	"hearth/workspace/wire"
)

// serveGit lets a stock git client clone a workspace, or push to one.
func serveGit(ctx context.Context, c *call, args wire.GitArgs) error {
	name, below := c.remote(args.Path)
	if args.Service == wire.ReceivePack && below == "" && !bare(filepath.Join(c.work, name)) {
		return c.receive(ctx, name)
	}
	dir, err := c.workspace(name)
	if err != nil {
		return err
	}
	cmd := c.service(args.Service, filepath.Join(dir, below))
	return c.converse(ctx, cmd, conversation{start: c.lasting(c.activity(""), c.family.Start), stop: hangUp})
}

func (c *call) service(service wire.GitService, dir string) *exec.Cmd {
	// A push to the checked-out branch updates the files, unless they have changes.
	return c.gitCommand(c.work, "-c", "receive.denyCurrentBranch=updateInstead", string(service), dir)
}

// remote reads the path of a URL: host:shop, host:shop.git, ssh://host/shop and
// host:/workspaces/shop all name the workspace shop. It may go on to a repository below that.
func (c *call) remote(location string) (name, below string) {
	location = strings.TrimPrefix(strings.TrimPrefix(location, c.work+"/"), "~/")
	name, below, _ = strings.Cut(path.Clean("/" + location)[1:], "/")
	if !slices.Contains(c.workspaces(), name) {
		name = strings.TrimSuffix(name, ".git")
	}
	return name, strings.TrimSuffix(below, ".git")
}

// receive serves a push, making the workspace and its repository if need be.
func (c *call) receive(ctx context.Context, name string) error {
	if err := wire.CheckWorkspace(name); err != nil {
		return err
	}
	start, end := c.announceCommand(ctx, "", c.family.Start)
	defer end()
	dir := filepath.Join(c.work, name)
	made := os.Mkdir(dir, 0o755) == nil
	existed, _ := checkedOut(dir)
	if !existed {
		if _, err := c.git(ctx, dir, "init", "--quiet"); err != nil {
			return err
		}
	}
	before, err := c.refs(ctx, dir)
	if err != nil {
		return err
	}
	finish := func(stderr io.Writer) {
		after, err := c.refs(ctx, dir)
		switch {
		case err != nil:
		case len(after) > 0:
			err = c.welcome(ctx, dir, before, after)
		case !existed && c.unused(ctx, dir): // a dry run, or a push that failed
			if err = disk.RemoveAll(filepath.Join(dir, ".git")); made {
				_ = os.Remove(dir) // unless files have been put there meanwhile
			}
		}
		if err != nil {
			fmt.Fprintf(stderr, "hearth: the push is stored, but: %v\n", err)
		}
	}
	cmd := c.service(wire.ReceivePack, dir)
	return c.converse(ctx, cmd, conversation{start: start, stop: hangUp, exited: finish})
}

func (c *call) unused(ctx context.Context, dir string) bool {
	refs, err := c.git(ctx, dir, "for-each-ref", "--count=1")
	return err == nil && len(refs) == 0
}

// welcome notes what a push has brought and, after the first, checks a branch out.
func (c *call) welcome(ctx context.Context, dir string, before, after map[string]string) error {
	const heads = "refs/heads/"
	err := c.markReceived(ctx, dir, before, after)
	isBranch := func(ref string) bool { return strings.HasPrefix(ref, heads) && after[ref] != "" }
	candidates := append([]string{heads + "main", heads + "master"}, slices.Sorted(maps.Keys(after))...)
	first := slices.IndexFunc(candidates, isBranch)
	if _, current := checkedOut(dir); first < 0 || isBranch(heads+current) || slices.ContainsFunc(slices.Collect(maps.Keys(before)), isBranch) {
		return err
	}
	_, failed := c.git(ctx, dir, "switch", "--quiet", "--", strings.TrimPrefix(candidates[first], heads))
	return errors.Join(err, failed)
}

// bare reports whether dir is itself a repository, with no files checked out.
func bare(dir string) bool {
	return !slices.ContainsFunc([]string{"HEAD", "objects", "refs"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err != nil
	})
}
