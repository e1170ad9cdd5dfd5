package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"math"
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

// A head is where a checkout stands, as [search.GitHead] returns it.
type head struct{ branch, commit string }

func (h head) encode() []byte { return []byte(h.branch + "\n" + h.commit) }

func (o *objects) head(e entry) (h head, err error) {
	raw, err := o.read(e.hash)
	h.branch, h.commit, _ = strings.Cut(string(raw), "\n")
	return h, err
}

func (h head) String() string {
	if h.branch == "" {
		return fmt.Sprintf("the commit %.12s", h.commit)
	}
	return "the branch " + strings.TrimPrefix(h.branch, "refs/heads/")
}

// takeBackCommits puts each repository's HEAD where the session found it, or says why not.
func (t *tracker) takeBackCommits(ctx context.Context, p *plan, git Git, report *wire.RestoreReport, touched map[string]bool) {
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
	_, missing := os.Lstat(filepath.Join(c.dir, gitName))
	switch {
	case first.from.kind != repository && missing != nil:
		return "", nil
	case first.from.kind != repository:
		return "", errors.New("the session made this repository, and no checkpoint holds what would be lost with it")
	case last.to.kind != repository:
		return "", errors.New("the session deleted this repository, and no checkpoint holds one")
	case missing != nil:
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
	var now head
	now.branch, now.commit = search.GitHead(c.dir)
	switch {
	case now == then:
		return "", nil
	case now != left || len(runs) > 1:
		return "", fmt.Errorf("the session's commits stay, since %s has committed or changed the branch meanwhile", l.others(foreign))
	case then == head{} || now == head{}:
		return "", errors.New("its HEAD cannot be read")
	}
	since := t.startOf(first)
	if first.restores { // a rewind makes no commit
		since = math.MaxInt32
	}
	return c.moveHead(ctx, now, then, since)
}

// A checkout is a folder with a .git.
type checkout struct {
	dir string
	git Git
}

func (c checkout) run(ctx context.Context, args ...string) ([]string, error) {
	return c.git(ctx, c.dir, args...)
}

// moveHead moves HEAD and the index, and no file. Commits that were made after since count as the session's.
func (c checkout) moveHead(ctx context.Context, now, then head, since int64) (string, error) {
	for _, marker := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if _, err := os.Lstat(filepath.Join(search.GitFolder(c.dir), marker)); err == nil {
			return "", errors.New("git is in the middle of a merge or a rebase; abort that with git")
		}
	}
	if then.commit != "" {
		if _, err := c.run(ctx, "cat-file", "-e", then.commit); err != nil {
			return "", fmt.Errorf("it no longer has the commit %.12s, where the session found it", then.commit)
		}
	}
	if now.branch != then.branch {
		return c.switchBack(ctx, now, then)
	}
	taken, pushed, err := c.countSince(ctx, now, then, since)
	switch {
	case err != nil:
		return "", err
	case pushed:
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

// countSince counts the commits that going back takes off the branch. It reports whether one of the session's own is
// on a remote. Older ones that are, it has merely pulled.
func (c checkout) countSince(ctx context.Context, now, then head, since int64) (taken int, pushed bool, err error) {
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
	recent := fmt.Sprintf("--max-age=%d", since)
	taken = count()
	pushed = count(recent) > count(recent, "--not", "--remotes")
	return taken, pushed, err
}

func keptRef(h head) string { return fmt.Sprintf("%s%.12s", RewoundRefs, h.commit) }

func commits(n int) string {
	if n == 1 {
		return "the commit that it had"
	}
	return fmt.Sprintf("the last of the %d commits that it had", n)
}

// startOf returns when the span began in which a step was made, in seconds since 1970.
func (t *tracker) startOf(s step) int64 {
	for _, r := range t.store.journal.all() {
		if r.Span != "" && len(s.by) > 0 && slices.Contains(s.by[0].Spans, r.Span) {
			return r.Time.Unix()
		}
	}
	return 0
}
