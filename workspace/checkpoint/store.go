// Package checkpoint records a workspace's files, puts them back, and writes
// patches between two moments. It needs no git, and leaves every .git alone.
//
// A file's bytes, a link's target and a folder's list of entries are each an
// object, named by its SHA-256. A checkpoint is the name of its top folder's
// object. All of a user's workspaces share one store, which is a folder of:
//
//	packs/N     objects, many to a file that never changes
//	taken/TREE  an empty file for each checkpoint, dated when it was last taken
//	latest/KEY  a workspace's latest checkpoint, and the workspace's path
//	stamps/KEY  a cache that spares reading a workspace's unchanged files
//	tmp/        files on their way to the above
//
// Objects reach the disk before anything that names them, so a crash leaves
// nothing worse than objects that nobody needs. One process uses a store at a time.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"hearth/workspace/wire"
)

// maxNames bounds each listing.
const maxNames = 20

type limits struct {
	file        int64 // the bytes of one file; a larger one is left out
	entries     int64 // the files and folders of a workspace
	workspace   int64 // the bytes of a workspace's covered files
	store       int64 // the bytes of all packs
	checkpoints int
}

var defaultLimits = limits{file: 16 << 20, entries: 200_000, workspace: 1 << 30, store: 1 << 30, checkpoints: 10_000}

// A Store holds one user's checkpoints. It is safe for concurrent use.
// Its methods know a workspace by its real path.
type Store struct {
	dir      string
	limits   limits
	objects  *objects
	memories memories

	// relying is read-locked from when an operation counts on an object being
	// there, until a checkpoint names it. The collector locks it to drop objects.
	relying   sync.RWMutex
	collector collector
}

// New returns the store in dir, which is made when it is first used.
func New(dir string) *Store {
	// What is in tmp is a dead process's. If it stays, it only wastes room.
	_ = os.RemoveAll(filepath.Join(dir, "tmp"))
	return &Store{
		dir: dir, limits: defaultLimits,
		objects: &objects{dir: filepath.Join(dir, "packs"), tmp: filepath.Join(dir, "tmp")},
	}
}

// prepare starts every operation, since the user may have emptied the store to make room.
func (s *Store) prepare() error {
	for _, sub := range []string{"packs", "taken", "latest", "stamps", "tmp"} {
		if err := os.MkdirAll(filepath.Join(s.dir, sub), 0o700); err != nil {
			return fmt.Errorf("open the store of checkpoints: %w", err)
		}
	}
	return s.objects.refresh()
}

// Snapshot takes a checkpoint of a workspace.
func (s *Store) Snapshot(ctx context.Context, workspace string) (wire.Checkpoint, error) {
	m, done, err := s.begin(ctx, workspace)
	if err != nil {
		return wire.Checkpoint{}, err
	}
	defer done()
	return s.snapshot(ctx, m)
}

// begin waits for a workspace's turn, and holds the collector off until done is called.
func (s *Store) begin(ctx context.Context, workspace string) (m *memory, done func(), err error) {
	if m, err = s.memories.acquire(ctx, workspace); err != nil {
		return nil, nil, err
	}
	s.relying.RLock()
	done = func() {
		s.relying.RUnlock()
		s.memories.release(m)
	}
	if err := s.prepare(); err != nil {
		done()
		return nil, nil, err
	}
	if m.files == nil {
		s.recall(m)
	}
	return m, done, nil
}

func (s *Store) takenFile(tree hash) string { return filepath.Join(s.dir, "taken", tree.String()) }

func (s *Store) workspaceFile(sub, workspace string) string {
	return filepath.Join(s.dir, sub, hashOf([]byte(workspace)).String())
}

// record makes a tree, whose objects are all stored, a workspace's latest checkpoint.
func (s *Store) record(workspace string, tree hash) error {
	if err := os.WriteFile(s.takenFile(tree), nil, 0o600); err != nil {
		return err
	}
	// The kernel's own date is too coarse to order checkpoints by.
	if err := os.Chtimes(s.takenFile(tree), time.Time{}, time.Now()); err != nil {
		return err
	}
	file := s.workspaceFile("latest", workspace)
	if latest, _, ok := readLatest(file); ok && latest == tree {
		return nil
	}
	return s.save(file, []byte(tree.String()+"\n"+workspace))
}

func readLatest(file string) (tree hash, workspace string, ok bool) {
	raw, _ := os.ReadFile(file)
	name, workspace, _ := strings.Cut(string(raw), "\n")
	tree, ok = parseHash(name)
	return tree, workspace, ok
}

// save writes one of the store's small files, whole or not at all.
func (s *Store) save(file string, content []byte) error {
	f, err := os.CreateTemp(filepath.Join(s.dir, "tmp"), "")
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), file)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// find returns the top folder of a checkpoint.
func (s *Store) find(name string) (entry, error) {
	tree, ok := parseHash(name)
	if !ok {
		return entry{}, fmt.Errorf("%.80q is not the name of a checkpoint", name)
	}
	_, err := os.Stat(s.takenFile(tree))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("checkpoint %.12s is no longer kept: the oldest are dropped to stay within %s and %d checkpoints, "+
			"and a backup has none without --workspaces; try a later one, or rewind the conversation alone with --chat",
			name, formatSize(s.limits.store), s.limits.checkpoints)
	}
	return entry{kind: folder, hash: tree}, err
}

func formatSize(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return fmt.Sprintf("%d GB", bytes>>30)
	case bytes >= 1<<20:
		return fmt.Sprintf("%d MB", bytes>>20)
	}
	return fmt.Sprintf("%d KB", bytes>>10)
}

func list(l *wire.Listing, name string) {
	if len(l.Names) == maxNames {
		l.Omitted++
		return
	}
	l.Names = append(l.Names, name)
}
