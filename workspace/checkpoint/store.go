// Package checkpoint keeps the history of a user's workspaces: their files at certain moments, and who changed what
// in between. It puts files back, and writes patches. It needs no git.
//
// A file's bytes, a link's target, a folder's list of entries and a list of changes are each an object, named by its
// SHA-256. All of a user's workspaces share one store, which is a folder of:
//
//	format       the number of the store's format
//	journal      a line for each checkpoint, and for each list of changes with its authors
//	packs/N      objects, many to a file that only grows
//	working/KEY  the sessions at work in a workspace, for the next worker if this one dies
//	stamps/KEY   a cache that spares reading a workspace's unchanged files
//	tmp/         files on their way to the above
//
// Objects are written before anything that names them, so a crash leaves nothing worse than objects that nobody
// needs. A lock keeps a store to one process at a time.
//
// The worker announces all that may change files with [Store.Begin]. The store looks at the workspace before and
// after each such activity, and gives what has changed to its author. A watcher makes those looks cheap.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"hearth/workspace/authors"
	"hearth/workspace/disk"
	"hearth/workspace/wire"
)

const (
	// maxNames bounds each listing.
	maxNames = 20
	// idLength is that of a checkpoint's ID.
	idLength = 10
	// keepRemoved is how long a checkpoint is kept that holds what a command has removed.
	keepRemoved = 30 * 24 * time.Hour
)

type limits struct {
	file        int64 // the bytes of one file; a larger one is left out
	entries     int64 // the files and folders of a workspace
	workspace   int64 // the bytes of a workspace's covered files
	store       int64 // the bytes of all packs
	checkpoints int
	records     int
}

var defaultLimits = limits{
	file: 16 << 20, entries: 200_000, workspace: 1 << 30, store: 1 << 30, checkpoints: 10_000, records: 50_000,
}

// A Store holds one user's history. It is safe for concurrent use. Its methods know a workspace by its name.
type Store struct {
	dir, workspaces string
	limits          limits
	now             func() time.Time
	unwatched       bool // for tests of the systems that have no watcher

	preparing sync.Mutex
	owned     *os.File // holds the lock that keeps other workers out; guarded by preparing
	objects   *objects
	journal   *journal

	// relying is read-locked from when an operation counts on an object being there, until a record names it.
	// The collector locks it to drop objects.
	relying   sync.RWMutex
	collector collector

	recovery sync.Once
	mu       sync.Mutex // guards the next two, and is never held for long
	trackers []*tracker // the most recently used last
	running  []*authors.Activity

	// background holds the goroutines that follow activities and that collect. Close ends closing, and waits.
	background sync.WaitGroup
	closing    context.Context
	stop       context.CancelFunc
}

// New returns the store in dir, which is made when it is first used, for the workspaces that are in another folder.
// The caller closes it.
func New(dir, workspaces string) *Store {
	s := &Store{dir: dir, workspaces: workspaces, limits: defaultLimits, now: time.Now}
	s.objects, s.journal = &objects{dir: s.path("packs")}, &journal{path: s.path("journal")}
	s.closing, s.stop = context.WithCancel(context.Background())
	return s
}

// Close waits until the changes of the activities, which must all have ended, have been recorded.
func (s *Store) Close() {
	s.mu.Lock()
	s.stop()
	trackers := slices.Clone(s.trackers)
	s.mu.Unlock()
	s.background.Wait()
	for _, t := range trackers {
		t.catchUp()
	}
	_, _ = s.objects.seal() // the next worker can read an open pack too
	s.journal.close()
	if s.owned != nil {
		_ = s.owned.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.trackers {
		t.close()
	}
}

func (s *Store) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

// keyFile returns a workspace's file in one of the store's folders.
func (s *Store) keyFile(folder, workspace string) string {
	return s.path(folder, hashOf([]byte(workspace)).String())
}

// prepare starts every operation but a quick look, since the user may have emptied the store to make room.
func (s *Store) prepare() error {
	s.preparing.Lock()
	defer s.preparing.Unlock()
	if err := s.open(); err != nil {
		return fmt.Errorf("open the store of checkpoints: %w", err)
	}
	return nil
}

func (s *Store) open() error {
	if err := s.own(); err != nil {
		return err
	}
	if err := s.makeFolders("tmp"); err != nil {
		return err
	}
	if err := s.migrate(); err != nil {
		return err
	}
	if err := s.makeFolders("packs", "working", "stamps"); err != nil {
		return err
	}
	read, err := s.journal.open()
	if err != nil {
		return err
	}
	if read {
		s.objects.losses.Add(1)
	}
	return s.objects.refresh()
}

func (s *Store) makeFolders(names ...string) error {
	for _, name := range names {
		if err := os.MkdirAll(s.path(name), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// Snapshot takes a checkpoint of a workspace.
func (s *Store) Snapshot(ctx context.Context, workspace string, args wire.SnapshotArgs) (wire.Checkpoint, error) {
	t, done, err := s.begin(ctx, workspace)
	if err != nil {
		return wire.Checkpoint{}, err
	}
	defer done()
	// Now and then all files are looked at, for what a watcher cannot see, such as a change over a network.
	whole := args.Span != "" && time.Since(t.scannedWhole) > time.Minute
	if err := t.look(ctx, lookOptions{whole: whole, final: true}); err != nil {
		return wire.Checkpoint{}, err
	}
	return t.checkpoint(record{Cause: args.Cause, Session: args.Session, Span: args.Span})
}

// Checkpoints lists all that are kept, the newest first.
func (s *Store) Checkpoints() ([]wire.Checkpoint, error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	var all []wire.Checkpoint
	for _, r := range slices.Backward(s.journal.all()) {
		if r.Kind == checkpointRecord && !r.Dropped {
			all = append(all, r.checkpoint())
		}
	}
	return all, nil
}

// findCheckpoint returns the index of the last checkpoint that matches.
func (s *Store) findCheckpoint(records []*record, match func(*record) bool) (int, error) {
	for i, r := range slices.Backward(records) {
		if r.Kind == checkpointRecord && !r.Dropped && match(r) {
			return i, nil
		}
	}
	return 0, s.notKept()
}

func errNoCheckpoint(id string) error {
	return fmt.Errorf("there is no checkpoint %.40q; `checkpoints` lists those that are kept", id)
}

func (s *Store) notKept() error {
	return fmt.Errorf("the checkpoint is no longer kept: the oldest are dropped to stay within %s and %d checkpoints, "+
		"and a backup has none without --workspaces; try a later one, or rewind the conversation alone with --chat",
		disk.Size(s.limits.store), s.limits.checkpoints)
}

// save writes one of the store's small files, whole or not at all.
func (s *Store) save(file string, content []byte) error {
	f, err := os.CreateTemp(s.path("tmp"), "")
	if err != nil {
		return err
	}
	if _, err = f.Write(content); err == nil && file == s.journal.path {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), file)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// sync makes all that has been recorded survive a loss of power. It comes before destroying any other copy.
func (s *Store) sync() error {
	if _, err := s.objects.seal(); err != nil {
		return storeError(err)
	}
	for _, path := range []string{s.objects.dir, s.journal.path, s.dir} {
		if err := syncPath(path); err != nil {
			return storeError(err)
		}
	}
	return nil
}

func list(l *wire.Listing, name string) {
	if len(l.Names) == maxNames {
		l.Omitted++
		return
	}
	l.Names = append(l.Names, name)
}
