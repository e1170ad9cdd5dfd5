package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"hearth/workspace/authors"
	"hearth/workspace/proc"
	"hearth/workspace/wire"
)

// An operation is a rewind or a restore that is about to change files.
type operation struct {
	by     wire.Author
	before wire.Checkpoint
	after  wire.Cause
	git    Git // nil for a restore, which leaves git alone
}

// save takes a checkpoint of what a command is about to destroy.
func (t *tracker) save(r record) (wire.Checkpoint, error) {
	r.KeptUntil = t.store.now().Add(keepRemoved).UTC()
	saved, err := t.checkpoint(r)
	if err == nil {
		err = t.store.sync()
	}
	if err != nil {
		return saved, fmt.Errorf("the files cannot be saved first: %w", err)
	}
	return saved, nil
}

// check returns why none of a plan may be carried out.
func (t *tracker) check(ctx context.Context, p *plan) error {
	for _, w := range proc.AllWriters(t.dir) {
		// The process would go on writing to a file that no longer has a name.
		if path, _ := t.relative(
			w.Path,
		); p.touches(path) ||
			p.blocked[path] != nil && !errors.Is(p.blocked[path], errOld) {
			return fmt.Errorf("%s has %s open for writing; %w", t.holder(w), path, t.advice(w))
		}
	}
	return t.store.verify(ctx, p)
}

func (p *plan) touches(path string) bool {
	_, planned := p.entries[path]
	return planned || slices.ContainsFunc(p.renames, func(r rename) bool { return within(path, r.from) })
}

func (t *tracker) activityOf(w proc.Writer) *authors.Activity {
	for _, a := range t.scene.Activities() {
		if slices.ContainsFunc(a.Writers(t.dir), func(other proc.Writer) bool { return other.PID == w.PID }) {
			return a
		}
	}
	return &authors.Activity{}
}

func (t *tracker) holder(w proc.Writer) string {
	switch a := t.activityOf(w); {
	case a.Author.Kind == wire.ByJob:
		return fmt.Sprintf("%s (%s)", a.Author, w.Name)
	case w.PID == os.Getpid():
		return "an SFTP client"
	}
	return fmt.Sprintf("process %d (%s)", w.PID, w.Name)
}

func (t *tracker) advice(w proc.Writer) error {
	if a := t.activityOf(w); a.Author.Kind == wire.ByJob {
		return fmt.Errorf("end it with `jobs kill %s`, and try again", a.Author.Job)
	}
	return errors.New("end it, and try again")
}

// carryOut changes the files, records that as the operation's own work, and takes a checkpoint.
func (t *tracker) carryOut(ctx context.Context, p *plan, op operation) (report wire.RestoreReport, err error) {
	root, err := os.OpenRoot(t.dir)
	if err != nil {
		return report, err
	}
	defer root.Close()
	if ctx.Err() != nil {
		return report, context.Cause(ctx)
	}
	ctx = context.WithoutCancel(ctx)

	// As an activity it is on record, should the worker die half way. The look below gives it its changes.
	activity := &authors.Activity{Author: op.by, Exact: true}
	t.scene.Add(activity)
	t.noteWork()
	report.Before = op.before
	var inIndex map[string]staged
	if op.git != nil {
		inIndex = t.findStaged(ctx, p, op.git)
	}
	r := &restorer{Store: t.store, foreign: p.foreign, touched: map[string]bool{}, result: &report}
	err = r.restoreTop(root, p.differences())
	o := lookOptions{final: true, by: op.by, wrote: r.touched}
	for path, e := range p.entries {
		if e.kind != absent && !e.kind.leftOut() {
			o.cover = append(o.cover, path)
		}
	}
	if err == nil && len(p.renames) > 0 {
		err = t.look(ctx, o) // after the renames, what has changed inside them may no longer be seen
	}
	if err == nil {
		r.moveBack(root, p)
		restage(ctx, inIndex, r.touched, &report)
		t.takeBackCommits(ctx, p, op.git, &report, r.touched)
	}
	activity.End()
	for _, path := range slices.Sorted(maps.Keys(p.blocked)) {
		list(&report.Blocked, fmt.Sprintf("%s (%v)", path, p.blocked[path]))
	}
	for _, l := range []wire.Listing{report.Changed, report.Foreign, report.Blocked} {
		slices.Sort(l.Names)
	}

	lookErr := t.look(ctx, o)
	if lookErr == nil {
		report.After, lookErr = t.checkpoint(record{Cause: op.after, Session: op.by.Session})
	}
	if lookErr != nil {
		lookErr = fmt.Errorf("the files were put back, but no checkpoint could be taken afterwards: %w", lookErr)
	}
	listLeftOut(t.root, &report)
	return report, errors.Join(err, lookErr)
}

// moveBack renames what no stored copy could put back, and removes the folders that only that had kept.
func (r *restorer) moveBack(root *os.Root, p *plan) {
	touch := func(path string) {
		for ; path != ""; path, _ = split(path) {
			r.touched[path] = true
		}
	}
	// One may have to wait for another to make room.
	for pending := p.renames; len(pending) > 0; {
		var failed []rename
		reasons := map[rename]error{}
		for _, move := range slices.Backward(pending) {
			if err := renameToVacancy(root, move); err != nil {
				failed, reasons[move] = append(failed, move), err
				continue
			}
			touch(move.from)
			touch(move.to)
			list(&r.result.Changed, move.to)
		}
		if len(failed) == len(pending) {
			for move, err := range reasons {
				p.blocked[move.to] = fmt.Errorf("it stays at %s, because %w", move.from, bare(err))
			}
			break
		}
		pending = failed
	}
	if len(p.renames) > 0 {
		for _, path := range slices.Backward(slices.Sorted(slices.Values(p.spareFolders))) {
			if info, err := root.Lstat(path); err == nil && info.IsDir() && root.Remove(path) == nil {
				touch(path)
			}
		}
	}
}

func renameToVacancy(root *os.Root, move rename) error {
	if _, err := root.Lstat(move.to); !errors.Is(err, fs.ErrNotExist) {
		return errInTheWay
	}
	if dir, _ := split(move.to); dir != "" {
		if err := root.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	return root.Rename(move.from, move.to)
}

func listLeftOut(root *node, report *wire.RestoreReport) {
	if root == nil {
		return
	}
	listings := map[kind]*wire.Listing{
		ignored:    &report.Ignored,
		tooLarge:   &report.TooLarge,
		unreadable: &report.Unreadable,
	}
	root.walk("", func(path string, n *node) {
		if l := listings[n.kind]; l != nil {
			list(l, shown(path, n.IsDir))
		}
	})
}
