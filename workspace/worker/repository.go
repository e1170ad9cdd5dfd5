package worker

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"hearth/workspace/edit"
)

// gitTimeout bounds a git command that uses no network.
const gitTimeout = 90 * time.Second

// received holds the commits that were pushed here, and so are known to exist elsewhere too.
const received = "refs/hearth/received/"

// gitCommand prepares git to run in dir. Through the shell, a missing git is said to be missing.
func (c *call) gitCommand(dir string, args ...string) *exec.Cmd {
	cmd := c.command(append([]string{"-c", `exec git "$@"`, "hearth"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "PWD="+dir)
	return cmd
}

// git returns the lines that a git command prints. It is guarded, since a
// repository's own config can name programs for git to run.
func (c *call) git(ctx context.Context, dir string, args ...string) ([]string, error) {
	outcome, err := capture(ctx, c.gitCommand(dir, append([]string{"--no-optional-locks"}, args...)...), c.startGuarded, gitTimeout)
	if err == nil && outcome.Status != 0 {
		err = errors.New("git " + args[0] + ": " + strings.TrimSpace(outcome.Output))
	}
	return strings.FieldsFunc(outcome.Output, func(r rune) bool { return r == '\n' }), err
}

// gitFolder returns the folder that holds the HEAD of a checkout.
func gitFolder(dir string) string {
	folder := filepath.Join(dir, ".git")
	pointer, _ := edit.Load(folder, ".git", 4<<10) // a worktree has a file there
	target, ok := strings.CutPrefix(strings.TrimSpace(string(pointer)), "gitdir: ")
	switch {
	case !ok:
		return folder
	case filepath.IsAbs(target):
		return filepath.Clean(target)
	}
	return filepath.Join(dir, target)
}

// checkedOut reports whether dir is a checkout, and of which branch. It runs nothing.
func checkedOut(dir string) (repository bool, branch string) {
	head, err := edit.Load(filepath.Join(gitFolder(dir), "HEAD"), "HEAD", 1<<10)
	if branch, ok := strings.CutPrefix(string(head), "ref: refs/heads/"); ok {
		return true, strings.TrimSpace(branch)
	}
	return err == nil, ""
}

// sharedGitFolder returns the .git folder of the workspace that dir is a worktree of, if it is one.
func (c *call) sharedGitFolder(dir string) string {
	worktrees := filepath.Dir(gitFolder(dir))
	shared := filepath.Dir(worktrees)
	if info, err := os.Lstat(shared); err != nil || !info.IsDir() || !strings.HasSuffix(worktrees, "/.git/worktrees") {
		return ""
	}
	return shared
}

// unpushed describes the work that exists only in the checkout at dir.
func (c *call) unpushed(ctx context.Context, dir string) (reasons []string) {
	ask := func(args ...string) []string {
		lines, err := c.git(ctx, dir, args...)
		if err != nil {
			reasons, lines = append(reasons, "work that cannot be checked ("+err.Error()+")"), nil
		}
		return lines
	}
	if len(ask("status", "--porcelain", "--untracked-files=normal")) > 0 {
		reasons = append(reasons, "changes that are not committed")
	}
	if c.sharedGitFolder(dir) != "" {
		return reasons // its commits stay in the other workspace
	}
	if n := len(ask("stash", "list")); n > 0 {
		reasons = append(reasons, count(n, "stash", "stashes"))
	}
	for _, line := range ask("rev-list", "--count", "--ignore-missing", "HEAD", "--branches", "--not", "--remotes", "--glob="+received+"*") {
		if n, _ := strconv.Atoi(line); n > 0 {
			reasons = append(reasons, count(n, "commit that is not pushed", "commits that are not pushed"))
		}
	}
	if worktrees, _ := os.ReadDir(filepath.Join(dir, ".git", "worktrees")); len(worktrees) > 0 {
		reasons = append(reasons, count(len(worktrees), "worktree that depends on it", "worktrees that depend on it"))
	}
	return reasons
}
