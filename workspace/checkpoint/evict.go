package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// A fate is what the collector does with a record.
type fate int

const (
	stays fate = iota
	// An emptied record loses its objects. It stays in the journal, since a span that lacked it would seem complete.
	emptied
	forgotten
)

// choose decides the fates of some records, and marks what those that stay need.
//
// Each workspace's present state stays, and so does what a command has removed, for a time. The rest stay, from the
// newest on, as far as what each adds fits in the room that is left. So the oldest go first, and one that adds next
// to nothing is not dropped for nothing.
func (s *Store) choose(ctx context.Context, live *marks, records, unwanted []*record) (map[*record]fate, error) {
	essential := s.essential(records, unwanted)
	for r := range essential {
		if err := live.addRecord(ctx, r, true); err != nil {
			return nil, err
		}
	}
	// Dropping down to three quarters leaves room to grow, and history always has a quarter.
	limit := s.limits.store
	large, small := int64(math.MaxInt64), limit/(16<<10)
	if _, size := s.objects.usage(); size > limit {
		large = max(limit-limit/4, live.size+limit/4)
	}
	fates := map[*record]fate{}
	checkpoints, kept := 0, 0
	for _, r := range slices.Backward(records) {
		if r.Kind == checkpointRecord && !r.Dropped {
			checkpoints++
		}
		tooOld := checkpoints > s.limits.checkpoints || kept >= s.limits.records-s.limits.records/4
		room := large - live.size
		if live.size-limit/8 < large {
			room = max(room, small)
		}
		switch {
		case essential[r] || r.Kind == removalRecord:
		case tooOld || r.Kind == stateRecord:
			fates[r] = forgotten
			continue
		case r.Dropped:
		case slices.Contains(unwanted, r):
			fates[r] = emptied
		default:
			fits, err := live.addWithin(ctx, r, room)
			if err != nil {
				return nil, err
			}
			if !fits {
				fates[r] = emptied
			}
		}
		kept++
	}
	return fates, nil
}

// essential returns the records that no limit drops.
func (s *Store) essential(records, unwanted []*record) map[*record]bool {
	essential := map[*record]bool{}
	seen, rewinds := map[string]bool{"": true}, map[string]bool{}
	for _, r := range records {
		if r.KeptUntil.After(s.now()) && !r.Dropped && !slices.Contains(unwanted, r) {
			essential[r], rewinds[r.Span] = true, true
		}
		if len(r.By) == 1 && len(r.By[0].Spans) == 1 && rewinds[r.By[0].Spans[0]] && !r.Dropped {
			essential[r] = true // so that the rewind can be undone
		}
		if seen[r.Workspace] {
			continue
		}
		seen[r.Workspace] = true
		if _, err := os.Lstat(filepath.Join(s.workspaces, r.Workspace)); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(s.keyFile("stamps", r.Workspace))
			continue
		}
		if tree, changes := latest(records, r.Workspace); tree != nil && !slices.Contains(unwanted, tree) {
			essential[tree] = true
			for _, c := range changes {
				essential[c] = true
			}
		}
	}
	return essential
}

// A mark tells a folder from a file, since a file may have the very bytes of a folder's object.
type mark struct {
	hash   hash
	folder bool
}

// marks are the objects that some records need.
type marks struct {
	objects *objects
	set     map[mark]bool
	size    int64

	// During addWithin, recent has the marks that it has added, and ceiling is the size that it may reach.
	recent  []mark
	ceiling int64
}

var errNoRoom = errors.New("the record does not fit")

// addWithin marks what a record needs, unless that adds more than room.
func (ms *marks) addWithin(ctx context.Context, r *record, room int64) (fits bool, err error) {
	before := ms.size
	ms.recent, ms.ceiling = ms.recent[:0], before+max(room, 0)
	defer func() { ms.ceiling = 0 }()
	// Nothing is done with what others than sessions have written, but to follow its moves.
	if err := ms.addRecord(ctx, r, r.bySession()); !errors.Is(err, errNoRoom) {
		return true, err
	}
	for _, m := range ms.recent {
		delete(ms.set, m)
	}
	ms.size = before
	return false, nil
}

func (ms *marks) addRecord(ctx context.Context, r *record, contents bool) error {
	if r.Tree != (hash{}) {
		return ms.addEntry(ctx, r.top())
	}
	if err := ms.addEntry(ctx, entry{kind: file, hash: r.List}); err != nil || !contents {
		return err
	}
	changes, err := ms.objects.changes(r.List)
	if errors.Is(err, errDamaged) {
		return nil
	}
	for _, c := range changes {
		for _, e := range []entry{c.from, c.to} {
			if err := ms.addEntry(ctx, e); err != nil {
				return err
			}
		}
	}
	return err
}

func (ms *marks) addEntry(ctx context.Context, e entry) error {
	m := mark{e.hash, e.kind == folder}
	if e.hash == (hash{}) || ms.set[m] {
		return nil
	}
	at, _ := ms.objects.locate(m.hash)
	ms.set[m] = true
	ms.size += at.cost()
	if ms.ceiling > 0 {
		if ms.recent = append(ms.recent, m); ms.size > ms.ceiling {
			return errNoRoom
		}
	}
	if !m.folder {
		return nil
	}
	children, err := ms.objects.children(e)
	if errors.Is(err, errDamaged) {
		delete(ms.set, m) // a snapshot may yet store it again, and then what it holds must be marked
		return nil
	}
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := ms.addEntry(ctx, child); err != nil {
			return err
		}
	}
	return ctx.Err()
}
