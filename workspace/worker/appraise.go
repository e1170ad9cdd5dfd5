package worker

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hearth/workspace/edit"
	"hearth/workspace/search"
	"hearth/workspace/wire"
)

const (
	// maxReasons bounds an appraisal. One reason is enough to keep a workspace.
	maxReasons = 20
	// maxGitFile bounds one of git's own files that an appraisal reads.
	maxGitFile = 16 << 20
)

// An appraiser looks for the work that deleting a folder would lose. Git keeps that in two kinds of place, which can
// lie anywhere below the folder and apart from each other: checkouts, which hold files, and git folders, which hold
// history. Whatever it cannot check is a reason to keep the folder too.
type appraiser struct {
	*call
	root    string
	reasons []string
	// strays says that some file is in no checkout and no git folder.
	strays bool
}

func appraise(ctx context.Context, c *call, args wire.NameArgs) (wire.Appraisal, error) {
	dir, err := c.workspace(args.Name)
	if err != nil {
		return wire.Appraisal{}, err
	}
	a := &appraiser{call: c, root: dir}
	if running := c.family.Within(dir); len(running) > 0 {
		a.note(dir, "%s in it, such as %q", count(len(running), "process running", "processes running"), running[0])
	}
	a.walk(ctx, dir, false)
	if a.strays {
		a.note(dir, "files that are in no git repository")
	}
	a.checkBorrowers()
	if len(a.reasons) > maxReasons {
		a.reasons = append(a.reasons[:maxReasons], fmt.Sprintf("and more than the %d that are listed", maxReasons))
	}
	return wire.Appraisal{Reasons: a.reasons}, context.Cause(ctx)
}

// walk checks the checkouts and git folders at and below dir, whether or not git ignores them. It follows no link.
// inRepository says that dir is in one of those already.
func (a *appraiser) walk(ctx context.Context, dir string, inRepository bool) {
	if ctx.Err() != nil || len(a.reasons) > maxReasons {
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !os.IsNotExist(err) {
		a.noteFailure(dir, edit.Explain("the folder", err))
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if has(".git") && isCheckout(dir) {
		inRepository = true
		a.checkCheckout(ctx, dir)
	}
	if has("HEAD") && has("objects") && has("refs") {
		inRepository = true
		a.checkGitFolder(ctx, dir)
	}
	for _, e := range entries {
		if e.IsDir() {
			a.walk(ctx, filepath.Join(dir, e.Name()), inRepository)
		} else if !inRepository {
			a.strays = true
		}
	}
}

func isCheckout(dir string) bool {
	repository, _ := checkedOut(dir)
	return repository
}

// checkBorrowers finds the other workspaces that would break, since they keep their history in this one.
func (a *appraiser) checkBorrowers() {
	for _, name := range a.workspaces() {
		dir := filepath.Join(a.work, name)
		if a.contains(dir) {
			continue
		}
		// A clone made with --shared or --reference lists the folders whose objects it uses.
		objects := filepath.Join(search.GitFolder(dir), "objects")
		lenders := readGitFile(objects, "info/alternates")
		if slices.ContainsFunc(lenders, func(lender string) bool { return a.contains(resolveFrom(objects, lender)) }) {
			a.note(a.root, "objects that the workspace %s borrows", name)
		}
	}
}

// contains reports whether a path would be deleted with the workspace.
func (a *appraiser) contains(path string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return strings.HasPrefix(path+"/", a.root+"/")
}

// note records a reason that was found in dir, and names that folder unless it is the workspace's own repository.
func (a *appraiser) note(dir, format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	if dir = strings.TrimSuffix(dir, "/.git"); dir != a.root {
		reason += fmt.Sprintf(", in %.200q", strings.TrimPrefix(dir, a.root+"/"))
	}
	a.reasons = append(a.reasons, reason)
}

func (a *appraiser) noteFailure(dir string, err error) {
	a.note(dir, "work that cannot be checked (%v)", err)
}

// ask runs git in dir on the given git folder, and returns the lines that it prints. A failure is noted as a reason.
func (a *appraiser) ask(ctx context.Context, dir, gitFolder string, args ...string) []string {
	lines, err := a.lines(ctx, "git "+args[0], a.gitCommand(dir, pinnedGitArgs(gitFolder, args)...))
	if err != nil {
		a.noteFailure(dir, err)
		return nil
	}
	return lines
}

// pinnedGitArgs names the git folder and the work tree, or git would pass from a broken repository to the one around
// it. It also turns off the caches by which git can overlook a change.
func pinnedGitArgs(gitFolder string, args []string) []string {
	return append([]string{
		"--no-optional-locks", "--git-dir=" + gitFolder, "--work-tree=.",
		"-c", "core.fsmonitor=false", "-c", "core.untrackedCache=false",
	}, args...)
}

// readGitFile returns the lines of one of git's own files, which need not exist.
func readGitFile(dir, name string) []string {
	raw, _ := edit.Load(filepath.Join(dir, name), name, maxGitFile)
	return strings.FieldsFunc(string(raw), func(r rune) bool { return r == '\n' })
}

func resolveFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
