package checkpoint

import "strings"

// A target says what a scan must look at, in one entry and below it. A nil target asks for nothing.
type target struct {
	inside map[string]*target
	// whole asks for all that is below the entry.
	whole bool
	// cover asks for the entry to be covered, even if it is ignored.
	cover bool
}

// at returns the target for a path below t, and makes it if need be. If cover is set, so it is for the whole path.
func (t *target) at(path string, cover bool) *target {
	if path == "" {
		return t
	}
	for name := range strings.SplitSeq(path, "/") {
		if t.inside == nil {
			t.inside = map[string]*target{}
		}
		if t.inside[name] == nil {
			t.inside[name] = &target{}
		}
		t = t.inside[name]
		t.cover = t.cover || cover
	}
	return t
}

func (t *target) child(name string) *target {
	if t == nil {
		return nil
	}
	return t.inside[name]
}

func (t *target) covers() bool { return t != nil && t.cover }

func (t *target) empty() bool { return !t.whole && len(t.inside) == 0 }
