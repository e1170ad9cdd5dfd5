package authors

import (
	"path/filepath"
	"slices"

	"hearth/workspace/wire"
)

// A Judge names the authors of the changes that one [Look] has found.
type Judge struct {
	// claimed holds the authors by the paths that they claim, and above by the folders that lead to those.
	claimed, above map[string][]wire.Author
	commands       []*evidence
}

// evidence is what a suspect has been seen to do since the last look.
type evidence struct {
	*suspect
	ran    bool
	output bool            // it has written something, if only to a pipe
	wrote  bool            // it has written to a disk; a little more for a page that is not yet stored does not count
	open   map[string]bool // the files that it has open for writing
	words  map[string]bool // the last parts of those in its command
}

// Judge must be called after the files have been read, so that it knows of all who may have written them.
func (l *Look) Judge() *Judge {
	j := &Judge{claimed: map[string][]wire.Author{}, above: map[string][]wire.Author{}}
	for _, s := range l.scene.list() {
		if !s.Exact {
			j.commands = append(j.commands, &evidence{suspect: s})
			continue
		}
		for _, path := range s.Claims() {
			j.claimed[path] = appendAuthor(j.claimed[path], s.Author)
			for dir := filepath.Dir(path); len(dir) > len(l.scene.dir); dir = filepath.Dir(dir) {
				j.above[dir] = appendAuthor(j.above[dir], s.Author)
			}
		}
	}
	if len(j.commands) > 1 {
		for _, e := range j.commands {
			e.gather(l.scene.dir)
		}
	}
	return j
}

func (e *evidence) gather(dir string) {
	now := e.effort()
	e.ran = !now.Known || now.Ran != e.before.Ran
	e.output = !now.Known || now.Output != e.before.Output
	e.wrote = now.Known && now.Written > e.before.Written
	e.words = map[string]bool{}
	for _, word := range Words(e.Command) {
		e.words[filepath.Base(word)] = true
	}
	e.open = map[string]bool{}
	for _, w := range e.Writers(dir) {
		e.open[w.Path] = true
	}
}

func (e *evidence) names(path string) bool { return e.words[filepath.Base(path)] }

// A Change is what a judge needs to know of one.
type Change struct {
	Path string
	// Written means that a file has new content, and was not just moved, emptied or deleted.
	Written bool
	// NewFolder means that a folder was made, as it may have been for the sake of a claimed path within it.
	NewFolder bool
}

// Authors returns those who may have made a change. There are none if nothing was going on that the worker knows of.
func (j *Judge) Authors(c Change) []wire.Author {
	if claimed := j.claimants(c); claimed != nil {
		return claimed
	}
	if len(j.commands) < 2 {
		return conclude(j.commands, c)
	}
	named := slices.ContainsFunc(j.commands, func(e *evidence) bool { return e.ran && e.names(c.Path) })
	// Each sign, from the surest on, rules out those who lack it, unless all do.
	signs := []func(*evidence) bool{
		func(e *evidence) bool { return e.ran },
		func(e *evidence) bool { return c.Written && e.output },
		func(e *evidence) bool { return e.open[c.Path] },
		func(e *evidence) bool { return e.changed[c.Path] && e.Author.Kind == wire.ByJob },
		// What is typed in an interactive shell is not known, so that may name it too.
		func(e *evidence) bool { return named && (e.names(c.Path) || e.Command == "") },
		func(e *evidence) bool { return c.Written && e.wrote },
		func(e *evidence) bool { return !e.seen },
		func(e *evidence) bool { return e.Author.Kind != wire.ByJob },
	}
	left := j.commands
	for _, shows := range signs {
		if len(left) > 1 && slices.ContainsFunc(left, shows) {
			left = slices.DeleteFunc(slices.Clone(left), func(e *evidence) bool { return !shows(e) })
		}
	}
	return conclude(left, c)
}

func conclude(left []*evidence, c Change) (authors []wire.Author) {
	for _, e := range left {
		authors = appendAuthor(authors, e.Author)
	}
	if len(left) == 1 {
		left[0].remember(c.Path)
	}
	return authors
}

func (j *Judge) claimants(c Change) []wire.Author {
	for path := c.Path; len(j.claimed) > 0 && path != filepath.Dir(path); path = filepath.Dir(path) {
		if authors := j.claimed[path]; authors != nil {
			return authors
		}
	}
	if c.NewFolder {
		return j.above[c.Path]
	}
	return nil
}

func (s *suspect) remember(path string) {
	if s.changed == nil {
		s.changed = map[string]bool{}
	}
	if len(s.changed) < maxRemembered {
		s.changed[path] = true
	}
}
