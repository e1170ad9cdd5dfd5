package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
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
	if args.Service == wire.ReceivePack && below == "" {
		return c.receive(ctx, name)
	}
	dir, err := c.workspace(name)
	if err != nil {
		return err
	}
	return c.converse(ctx, c.service(args.Service, filepath.Join(dir, below)), nil, unchanged)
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
	dir := filepath.Join(c.work, name)
	made := os.Mkdir(dir, 0o755) == nil
	existed, _ := checkedOut(dir)
	if !existed {
		if _, err := c.git(ctx, dir, "init", "--quiet"); err != nil {
			return err
		}
	}
	before, err := c.branches(ctx, dir)
	if err != nil {
		return err
	}
	return c.converse(ctx, c.service(wire.ReceivePack, dir), nil, func(status int, stderr io.Writer) int {
		after, err := c.branches(ctx, dir)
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
		return status
	})
}

func (c *call) unused(ctx context.Context, dir string) bool {
	refs, err := c.git(ctx, dir, "for-each-ref", "--count=1")
	return err == nil && len(refs) == 0
}

// branches returns the commit of each branch, by name.
func (c *call) branches(ctx context.Context, dir string) (map[string]string, error) {
	lines, err := c.git(ctx, dir, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads")
	commits := map[string]string{}
	for _, line := range lines {
		if commit, branch, ok := strings.Cut(line, " refs/heads/"); ok {
			commits[branch] = commit
		}
	}
	return commits, err
}

// welcome notes what a push has brought and, after the first, checks a branch out.
func (c *call) welcome(ctx context.Context, dir string, before, after map[string]string) (err error) {
	for branch, commit := range after {
		if before[branch] != commit {
			_, failed := c.git(ctx, dir, "update-ref", received+url.PathEscape(branch), commit)
			err = errors.Join(err, failed)
		}
	}
	if _, current := checkedOut(dir); len(before) > 0 || after[current] != "" {
		return err
	}
	candidates := append([]string{"main", "master"}, slices.Sorted(maps.Keys(after))...)
	first := candidates[slices.IndexFunc(candidates, func(branch string) bool { return after[branch] != "" })]
	_, failed := c.git(ctx, dir, "checkout", "--quiet", first, "--")
	return errors.Join(err, failed)
}
