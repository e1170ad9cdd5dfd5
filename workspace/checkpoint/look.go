package checkpoint

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"hearth/workspace/authors"
	"hearth/workspace/watch"
	"hearth/workspace/wire"
)

// minPostponed is the size from which a file that a running command keeps changing, such as a log, is read only
// for a checkpoint and when that command has ended. Otherwise every step would store it once more.
const minPostponed = 128 << 10

type lookOptions struct {
	whole bool // every folder is looked at, whatever the watcher says
	final bool // no file is postponed, and the store has just been prepared
	// cover has the paths that must be covered even if they are ignored.
	cover []string
	// joining is the activity that is about to begin, if one is.
	joining *authors.Activity
	// by, if set, is the author of what has changed at the paths in wrote.
	by    wire.Author
	wrote map[string]bool
}

// look brings root up to date, and records what has changed with its authors. The caller has the tracker's turn.
func (t *tracker) look(ctx context.Context, o lookOptions) error {
	started := time.Now()
	look := t.scene.Look(o.joining)
	err := t.update(ctx, look, started, o)
	if ctx.Err() == nil {
		t.problem = err
	}
	if err != nil {
		t.stopWatching() // the events that were taken are lost
		return err
	}
	t.looked = started
	look.Done()
	t.noteWork()
	return nil
}

func (t *tracker) update(ctx context.Context, look *authors.Look, started time.Time, o lookOptions) error {
	targets := t.targets(o)
	losses := t.store.objects.losses.Load()
	targets.whole = targets.whole || t.losses != losses
	if targets.empty() && !o.final {
		return nil
	}
	if o.final || t.root == nil || identityOf(t.dir) != t.folder {
		if err := t.recall(); err != nil {
			return err
		}
	}
	if t.root == nil {
		targets.whole = true
	}
	if targets.empty() {
		return nil
	}
	root, postponed, err := t.scan(ctx, look, started, targets, o)
	if err != nil {
		return err
	}
	if err := t.record(root, look, o); err != nil {
		return err
	}
	t.root, t.postponed, t.losses = root, postponed, losses
	if targets.whole {
		t.scannedWhole = started
	}
	return nil
}

// targets returns what may have changed since the last look.
func (t *tracker) targets(o lookOptions) *target {
	targets := &target{whole: o.whole || t.watcher == nil}
	if t.watcher != nil {
		events, complete := t.watcher.Drain()
		targets.whole = targets.whole || !complete
		for _, e := range events {
			at := targets.at(e.Path, false)
			at.whole = at.whole || e.Arrived || e.Path == ""
		}
	}
	for path := range t.postponed {
		targets.at(path, false)
	}
	for _, path := range o.cover {
		targets.at(path, true)
	}
	for _, a := range t.scene.Activities() {
		for _, path := range t.filesOf(a) {
			targets.at(path, true)
		}
	}
	return targets
}

// filesOf returns the files that one of a session's tools changes. They are covered even if they are ignored.
func (t *tracker) filesOf(a *authors.Activity) (paths []string) {
	if a.Author.Kind != wire.BySession {
		return nil
	}
	for _, claimed := range a.Claims() {
		path, inside := t.relative(claimed)
		if info, err := os.Lstat(claimed); inside && (err != nil || !info.IsDir()) {
			paths = append(paths, path)
		}
	}
	return paths
}

// scan returns the workspace's new nodes, and the files that it has postponed.
func (t *tracker) scan(
	ctx context.Context, look *authors.Look, started time.Time, targets *target, o lookOptions,
) (*node, map[string]wire.Author, error) {
	top, err := os.OpenFile(t.dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, nil, err
	}
	defer top.Close()
	if t.watcher == nil && !t.unwatchable {
		t.watcher, _ = watch.New() // without one, every look is at all the files
	}
	sc := &scan{objects: t.store.objects, limits: t.store.limits, top: top, started: started, watcher: t.watcher}
	var mu sync.Mutex
	postponed := map[string]wire.Author{}
	sc.postpone = func(path string) bool {
		author, writing := look.StillWriting(sc.absolute(path))
		if writing = writing && !o.final; writing {
			mu.Lock()
			defer mu.Unlock()
			postponed[path] = author
		}
		return writing
	}
	root, err := sc.run(ctx, t.root, targets)
	// A change to a file is reported under only one of its names.
	if err == nil && !targets.whole && slices.ContainsFunc(sc.unread, func(n unread) bool { return n.Linked }) {
		targets.whole = true
		root, err = sc.run(ctx, t.root, targets)
	}
	if errors.As(err, new(tooLargeError)) {
		sc.coverage, targets.whole = coverLeast, true
		root, err = sc.run(ctx, t.root, targets)
	}
	if sc.unwatched {
		t.unwatchable = true
		t.stopWatching()
	}
	for _, n := range sc.unread {
		t.unsaved += openCost + n.Size
	}
	return root, postponed, err
}

// record appends to the journal how some new nodes differ from root.
func (t *tracker) record(root *node, look *authors.Look, o lookOptions) error {
	var records []*record
	needsState := t.root == nil
	if t.root != nil && t.root != root {
		compared := compareNodes(t.root, root, t.store.objects)
		needsState = compared.recovered
		for _, group := range t.attribute(compared.changes(look.Earliest(t.looked)), look, o) {
			list, err := t.store.objects.put(encodeChanges(group.changes))
			if err != nil {
				return storeError(err)
			}
			r := &record{Kind: changesRecord, Time: t.store.now().UTC(), Workspace: t.name, List: list, By: group.by}
			records = append(records, r)
		}
	}
	// The collector keeps all changes since the last tree, so a long turn must not go without a new one.
	if needsState || len(records) > 0 && t.store.collectionDue() {
		state := &record{Kind: stateRecord}
		if err := t.describeTree(root, state); err != nil {
			return err
		}
		records = append(records, state)
	}
	if len(records) == 0 {
		return nil
	}
	if err := t.store.journal.append(records...); err != nil {
		return storeError(err)
	}
	return nil
}

// A group is the changes of one look that have the same authors.
type group struct {
	by      []wire.Author
	changes []change
}

func (t *tracker) attribute(changes []change, look *authors.Look, o lookOptions) (groups []group) {
	if len(changes) == 0 {
		return nil
	}
	judge := look.Judge()
	for _, c := range changes {
		var by []wire.Author
		if writer, postponed := t.postponed[c.path]; o.wrote[c.path] {
			by = []wire.Author{o.by}
		} else if postponed {
			by = []wire.Author{writer}
		} else {
			facts := authors.Change{
				Path: t.dir + "/" + c.path, Written: c.writes(),
				Created: c.from.kind == absent, Deleted: c.to.kind == absent, Folder: c.has(isFolder),
			}
			by = judge.Authors(facts)
			if judge.Claimed(facts) {
				c.flags |= isByTool
			}
		}
		i := slices.IndexFunc(groups, func(g group) bool { return slices.EqualFunc(g.by, by, wire.Author.Equal) })
		if i < 0 {
			i, groups = len(groups), append(groups, group{by: by})
		}
		groups[i].changes = append(groups[i].changes, c)
	}
	return groups
}

// writes reports whether making the change took writing to a file.
func (c change) writes() bool {
	return c.to.kind == repository || c.to.kind == file && c.to.hash != c.from.hash && c.to.hash != emptyHash
}
