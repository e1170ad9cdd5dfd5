package checkpoint

import (
	"errors"
	"fmt"
	"slices"

	"hearth/workspace/merge"
)

var (
	errOld      = errors.New("it came from a place that no checkpoint covers, so it may be the only copy")
	errConflict = errors.New("the changes conflict")
)

// An undoing is what it takes to undo a session's own changes to one entry.
type undoing struct {
	*lineage
	now, target entry
	// origin is where it is to be. If opaque is set, it gets there by being renamed, after its content is put back.
	origin string
	opaque bool
	err    error // why it is left as it is
}

func (s *Store) undo(l *lineage, root *node) *undoing {
	u := &undoing{lineage: l, err: l.doubt()}
	if !l.displaced {
		u.now = root.find(l.path).value()
	}
	u.origin, u.opaque = l.origin()
	if u.now.kind == absent && root.hides(l.path) && !l.displaced {
		u.now = entry{kind: ignored} // the folder that holds it is
	}
	u.target = u.now
	for _, run := range slices.Backward(l.runs()) {
		if u.err == nil {
			u.target, u.err = s.reverse(run, u.target)
		}
	}
	if errors.Is(u.err, errConflict) {
		u.err = fmt.Errorf("%s has changed it since, and %w", l.others(foreign), u.err)
	}
	return u
}

// reverse returns what an entry becomes without one of the changes that led to it.
func (s *Store) reverse(c step, now entry) (entry, error) {
	switch {
	case c.from.kind == ignored && (c.has(isOutput) && now.kind != absent || inCache(c.path)):
		return now, nil // builds make these anew all the time
	case c.from.kind.leftOut():
		return now, s.limits.noCopy(c.from.kind)
	case c.from == c.to || now == c.from:
		return now, nil
	case now.kind == absent && c.to.kind != absent:
		return now, nil // someone else has deleted it, and the change with it
	case c.from.kind == absent && (now.kind == ignored || c.to.kind == ignored):
		return now, nil // the report names it
	case now.kind.leftOut():
		return now, s.limits.wouldLose(now.kind)
	case c.has(isOld):
		return now, errOld
	case now == c.to || now.kind == folder && c.to.kind == folder && c.from.kind != folder:
		return c.from, nil
	case now.kind == folder && c.from.kind == folder:
		return now, nil // someone else has made it again, or changed its mode
	}
	return s.merge(c.to, now, c.from)
}

// merge returns a file with the changes that two others have made to base.
func (s *Store) merge(base, a, b entry) (entry, error) {
	if base.kind != file || a.kind != file || b.kind != file {
		return a, errConflict
	}
	// Each bit of the mode that either has changed, is changed.
	merged := entry{kind: file, mode: base.mode ^ (base.mode ^ a.mode | (base.mode ^ b.mode)), hash: a.hash}
	switch {
	case b.hash == base.hash || b.hash == a.hash:
		return merged, nil
	case a.hash == base.hash:
		merged.hash = b.hash
		return merged, nil
	}
	var versions [3][]byte
	for i, e := range []entry{base, a, b} {
		var err error
		if versions[i], err = s.objects.read(e.hash); err != nil {
			return a, err
		}
	}
	content, ok := merge.Lines(versions[0], versions[1], versions[2])
	if !ok {
		return a, errConflict
	}
	var err error
	merged.hash, err = s.objects.put(content)
	return merged, err
}
