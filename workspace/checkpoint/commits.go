package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hearth/workspace/search"
	"hearth/workspace/wire"
)

// Git runs git in a folder, and returns the lines that it prints.
type Git func(ctx context.Context, dir string, args ...string) ([]string, error)

// RewoundRefs holds the commits that rewinds have taken off their branches.
const RewoundRefs = "refs/hearth/rewound/"

// A head is where a checkout stands.
type head struct {
	branch, commit string // as [search.GitHead] returns them
	// unfinished is the git command that ends a merge or a rebase, if one is under way.
	unfinished string
}

func readHead(checkout string) (h head) {
	h.branch, h.commit = search.GitHead(checkout)
	folder := search.GitFolder(checkout)
	// The files have been put back, so a mixed reset is all that a merge needs.
	for _, marker := range [][2]string{
		{"MERGE_HEAD", "reset"}, {"CHERRY_PICK_HEAD", "reset"}, {"REVERT_HEAD", "reset"},
		{"rebase-merge", "rebase --abort"}, {"rebase-apply", "rebase --abort"},
	} {
		if _, err := os.Lstat(filepath.Join(folder, marker[0])); err == nil {
			h.unfinished = marker[1]
		}
	}
	return h
}

func (h head) encode() []byte { return []byte(h.branch + "\n" + h.commit + "\n" + h.unfinished) }

func (o *objects) head(e entry) (h head, err error) {
	raw, err := o.read(e.hash)
	branch, rest, _ := strings.Cut(string(raw), "\n")
	h.branch = branch
	h.commit, h.unfinished, _ = strings.Cut(rest, "\n")
	return h, err
}

func (h head) String() string {
	if h.branch == "" {
		return fmt.Sprintf("the commit %.12s", h.commit)
	}
	return "the branch " + strings.TrimPrefix(h.branch, "refs/heads/")
}

// takeBackCommits puts each repository's HEAD where the session found it, or says why not.
func (t *tracker) takeBackCommits(
	ctx context.Context,
	p *plan,
	git Git,
	report *wire.RestoreReport,
	touched map[string]bool,
) {
	for _, l := range p.repositories {
		path := l.path
		if origin, _ := l.origin(); touched[origin] {
			path = origin // it has just been moved back
		}
		dir, _ := split(path)
		done, err := t.rewindHead(ctx, l, checkout{filepath.Join(t.dir, dir), git})
		if done != "" && dir != "" {
			done = "in " + dir + "/, " + done
		}
		if err != nil {
			p.blocked[path+"/"] = err
		} else if done != "" {
			touched[path] = true
			list(&report.Commits, done)
		}
	}
}

// rewindHead returns a sentence that says what it did, if it had anything to do.
func (t *tracker) rewindHead(ctx context.Context, l *lineage, c checkout) (string, error) {
	runs := slices.DeleteFunc(l.runs(), func(s step) bool { return s.from == s.to })
	if err := l.doubt(); err != nil || len(runs) == 0 {
		return "", err
	}
	first, last := runs[0], runs[len(runs)-1]
	exists := identityOf(filepath.Join(c.dir, gitName)) != identity{}
	switch {
	case first.from.kind != repository && !exists:
		return "", nil
	case first.from.kind != repository:
		return "", errors.New("the session made this repository, and no checkpoint holds what would be lost with it")
	case last.to.kind != repository:
		return "", errors.New("the session deleted this repository, and no checkpoint holds one")
	case !exists:
		return "", nil
	}
	then, err := t.store.objects.head(first.from)
	if err != nil {
		return "", err
	}
	left, err := t.store.objects.head(last.to)
	if err != nil {
		return "", err
	}
	now := readHead(c.dir)
	switch {
	case now == then:
		return "", nil
	case now.unfinished != "":
		return "", fmt.Errorf(
			"git is in the middle of a merge or a rebase; end that with `git %s` before you commit",
			now.unfinished,
		)
	case then.unfinished != "":
		return "", errors.New("the session finished or aborted a merge or a rebase, which cannot be opened again")
	case now != left || len(runs) > 1:
		return "", fmt.Errorf(
			"the session's commits stay, since %s has committed or changed the branch meanwhile",
			l.others(foreign),
		)
	case then == head{} || now == head{}:
		return "", errors.New("its HEAD cannot be read")
	}
	return c.moveHead(ctx, now, then, first.restores)
}

// A checkout is a folder with a .git.
type checkout struct {
	dir string
	git Git
}

func (c checkout) run(ctx context.Context, args ...string) ([]string, error) {
	return c.git(ctx, c.dir, args...)
}

// moveHead moves HEAD and the index, and no file. To undo a rewind it does so even if commits have been pushed.
func (c checkout) moveHead(ctx context.Context, now, then head, undoing bool) (string, error) {
	if then.commit != "" {
		if _, err := c.run(ctx, "cat-file", "-e", then.commit); err != nil {
			return "", fmt.Errorf("it no longer has the commit %.12s, where the session found it", then.commit)
		}
	}
	if now.branch != then.branch {
		return c.switchBack(ctx, now, then)
	}
	taken, pushed, err := c.countTaken(ctx, now, then)
	switch {
	case err != nil:
		return "", err
	case pushed && !undoing:
		return "", fmt.Errorf("the session's commits stay on %s, since they have been pushed", now)
	}
	done := fmt.Sprintf("%s is back at %.12s", then, then.commit)
	if then.commit == "" {
		done = fmt.Sprintf("%s has no commit again", then)
	}
	if taken > 0 {
		done += fmt.Sprintf("; %s is kept as %s", commits(taken), keptRef(now))
	}
	move := []string{"update-ref", "-m", "hearth: rewind", "HEAD", then.commit, now.commit}
	if then.commit == "" {
		move = []string{"update-ref", "-d", then.branch, now.commit}
	}
	return done, c.move(ctx, now, then, move)
}

// switchBack leaves the branch that the session went to as it is.
func (c checkout) switchBack(ctx context.Context, now, then head) (string, error) {
	move := []string{"update-ref", "-m", "hearth: rewind", "--no-deref", "HEAD", then.commit}
	if then.branch != "" {
		tip, _ := c.run(ctx, "rev-parse", "--verify", "--quiet", then.branch)
		if strings.Join(tip, "") != then.commit {
			return "", fmt.Errorf("it stays on %s, since %s has moved too", now, then)
		}
		move = []string{"symbolic-ref", "-m", "hearth: rewind", "HEAD", then.branch}
	}
	return fmt.Sprintf("HEAD is back on %s; %s stays as it is", then, now), c.move(ctx, now, then, move)
}

// move keeps the present commit under a ref, takes the index back, and runs the command that moves HEAD.
func (c checkout) move(ctx context.Context, now, then head, command []string) error {
	if now.commit != "" && now.commit != then.commit {
		if _, err := c.run(ctx, "update-ref", keptRef(now), now.commit); err != nil {
			return err
		}
	}
	trees := []string{now.commit, then.commit}
	if i := slices.Index(trees, ""); i >= 0 {
		empty, err := c.run(ctx, "hash-object", "-t", "tree", os.DevNull)
		if err != nil {
			return err
		}
		for i := range trees {
			if trees[i] == "" {
				trees[i] = strings.Join(empty, "")
			}
		}
	}
	// With two trees, what someone else has staged stays staged, or else git refuses.
	if _, err := c.run(ctx, "read-tree", "-i", "-m", trees[0], trees[1]); err != nil {
		return err
	}
	_, err := c.run(ctx, command...)
	if err != nil {
		_, _ = c.run(ctx, "read-tree", "-i", "-m", trees[1], trees[0])
	}
	return err
}

// countTaken counts the commits that going back takes off the branch, and reports whether one has been pushed from
// here. Those that are on a remote for another reason have merely been pulled.
func (c checkout) countTaken(ctx context.Context, now, then head) (taken int, pushed bool, err error) {
	if now.commit == "" {
		return 0, false, nil
	}
	count := func(options ...string) int {
		args := append([]string{"rev-list", "--count", now.commit}, options...)
		if then.commit != "" {
			args = slices.Insert(args, 3, "^"+then.commit)
		}
		lines, failed := c.run(ctx, args...)
		err = errors.Join(err, failed)
		n, _ := strconv.Atoi(strings.Join(lines, ""))
		return n
	}
	pushes, err := c.run(
		ctx,
		"log",
		"--walk-reflogs",
		"--remotes",
		"--grep-reflog=^update by push",
		"--format=%H",
		"-200",
	)
	taken = count()
	pushed = len(pushes) > 0 && count(append([]string{"--not"}, pushes...)...) < taken
	return taken, pushed, err
}

func keptRef(h head) string { return fmt.Sprintf("%s%.12s", RewoundRefs, h.commit) }

func commits(n int) string {
	if n == 1 {
		return "the commit that it had"
	}
	return fmt.Sprintf("the last of the %d commits that it had", n)
}
