package checkpoint

import (
	"fmt"
	"slices"
	"strings"
)

// A lineage is the life of one entry, which goes on when that is moved.
type lineage struct {
	steps []step
	path  string // where it is now, or was last
	// displaced means that it was deleted, and that another has been moved to its path.
	displaced bool
}

// lineages returns those in which the session may have had a part.
func (tl timeline) lineages() []*lineage {
	var all []*lineage
	at := map[string]*lineage{}
	find := func(path string) *lineage {
		if at[path] == nil {
			at[path] = &lineage{path: path}
			all = append(all, at[path])
		}
		return at[path]
	}
	relocate := func(l *lineage, to string) {
		if at[to] != nil {
			at[to].displaced = true
		}
		delete(at, l.path)
		l.path, at[to] = to, l
	}
	backups := map[string]*lineage{} // by the path that someone else has moved each away from
	for _, s := range markCopies(tl.steps) {
		if l := backups[s.path]; l != nil && at[s.path] == nil && s.role == foreign && s.movedFrom == "" {
			// They have moved the file aside, and written it anew. The new one is its successor.
			s.from = l.steps[len(l.steps)-1].to
			relocate(l, s.path)
		}
		delete(backups, s.path)
		if s.movedFrom != "" && at[s.path] != nil && !s.opaque() {
			// It takes the place of a deleted file, as some editors save. That file's life goes on.
			deletion := s
			deletion.path, deletion.to, deletion.movedFrom = s.movedFrom, entry{}, ""
			source := find(s.movedFrom)
			source.steps = append(source.steps, deletion)
			s.from, s.movedFrom = entry{}, ""
		}
		if s.movedFrom != "" {
			relocate(find(s.movedFrom), s.path)
			if s.role == foreign && s.to.kind == file && strings.HasPrefix(s.path, s.movedFrom) {
				backups[s.movedFrom] = at[s.path]
			}
		}
		if s.opaque() && s.has(isFolder) {
			for _, l := range all {
				if rest, inside := strings.CutPrefix(l.path, s.movedFrom+"/"); inside && !l.displaced {
					relocate(l, s.path+"/"+rest)
				}
			}
		}
		l := find(s.path)
		l.steps = append(l.steps, s)
	}
	return slices.DeleteFunc(all, func(l *lineage) bool { return !l.has(own) && !l.has(doubtful) })
}

// markCopies marks as old the new files that may be the only copy of something which the session has deleted, and
// which no checkpoint holds. It knows them by their names: after data, those in app/data or in data.bak, or data.tar.
func markCopies(steps []step) []step {
	lost := map[string]changeFlags{}
	for _, s := range steps {
		_, name := split(s.path)
		gone := s.role == own && s.to.kind == absent && (s.from.kind == ignored || s.from.kind == tooLarge)
		if gone && !s.has(isOutput) && !inCache(s.path) {
			lost[name] = isOld
			if s.from.kind == ignored {
				lost[name] |= isCopy
			}
		}
	}
	if len(lost) == 0 {
		return steps
	}
	steps = slices.Clone(steps)
	for i, s := range steps {
		if s.role != own || s.from.kind != absent || s.to.kind != file {
			continue
		}
		for name := range strings.SplitSeq(s.path, "/") {
			for end := 1; end <= len(name); end++ {
				if end == len(name) || strings.ContainsRune(".-_~", rune(name[end])) {
					steps[i].flags |= lost[name[:end]]
				}
			}
		}
	}
	return steps
}

func (l *lineage) has(r role) bool {
	return slices.ContainsFunc(l.steps, func(s step) bool { return s.role == r })
}

func (l *lineage) flagged(flag changeFlags) bool {
	return slices.ContainsFunc(l.steps, func(s step) bool { return s.has(flag) })
}

func (l *lineage) isRepository() bool {
	return slices.ContainsFunc(
		l.steps,
		func(s step) bool { return s.from.kind == repository || s.to.kind == repository },
	)
}

// runs returns the session's own changes to the entry's content, joined where each starts from the one before.
func (l *lineage) runs() (runs []step) {
	for _, s := range l.steps {
		switch last := len(runs) - 1; {
		case s.role != own || s.opaque():
		case last >= 0 && runs[last].to == s.from:
			runs[last].to = s.to
			runs[last].flags |= s.flags
		default:
			runs = append(runs, s)
		}
	}
	return runs
}

// origin returns where the entry would be without the session's own moves. One that someone else has moved since
// stays where they put it.
func (l *lineage) origin() (path string, opaque bool) {
	path = l.path
	for _, s := range slices.Backward(l.steps) {
		if s.role == own && s.movedFrom != "" && s.path == path {
			path, opaque = s.movedFrom, opaque || s.opaque()
		}
	}
	return path, opaque
}

// others names the authors of the lineage's last step that has a role.
func (l *lineage) others(r role) string {
	for _, s := range slices.Backward(l.steps) {
		if s.role != r || len(s.by) == 0 {
			continue
		}
		var names []string
		for _, author := range s.by {
			names = append(names, author.String())
		}
		return strings.Join(slices.Compact(names), " or ")
	}
	return "someone else"
}

// doubt says why the lineage's changes have no one author, if that is so. An ignored file is given the benefit of
// it, since logs and caches are what commands most often write side by side.
func (l *lineage) doubt() error {
	if !l.has(doubtful) || l.flagged(isPrivate) && !l.has(own) {
		return nil
	}
	return fmt.Errorf("%s changed it, and both were at work at that moment", l.others(doubtful))
}
