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
	output bool // it has written something, if only to a pipe
	wrote  bool // it has written to a disk; a little more for a page that is not yet stored does not count
	// brief means that it has started or ended since the last look.
	brief bool
	open  map[string]bool // the files that it has open for writing
	words map[string]bool // the last parts of those in its command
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
	e.brief = !e.seen || e.Ended() && e.Author.Kind != wire.ByJob
	e.words, e.open = map[string]bool{}, map[string]bool{}
	for _, word := range Words(e.Command) {
		e.words[filepath.Base(word)] = true
	}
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
	// Created and Deleted say that nothing was at the path before, or is there now.
	Created, Deleted bool
	Folder           bool
}

// Authors returns those who may have made a change. There are none if nothing was going on that the worker knows of.
func (j *Judge) Authors(c Change) (authors []wire.Author) {
	if claimed := j.claimants(c); claimed != nil {
		return claimed
	}
	left := weigh(j.commands, c)
	for _, e := range left {
		authors = appendAuthor(authors, e.Author)
	}
	if len(left) == 1 {
		left[0].remember(c)
	}
	return authors
}

// Claimed reports whether a tool or an upload has made a change, and so no command.
func (j *Judge) Claimed(c Change) bool { return j.claimants(c) != nil }

func (j *Judge) claimants(c Change) []wire.Author {
	for path := c.Path; len(j.claimed) > 0 && path != filepath.Dir(path); path = filepath.Dir(path) {
		if authors := j.claimed[path]; authors != nil {
			return authors
		}
	}
	if c.Created && c.Folder { // it may have been made for the sake of a claimed path
		return j.above[c.Path]
	}
	return nil
}

// weigh returns the commands that may have made a change. Each sign, from the surest on, rules out those who lack
// it, unless all do. Naming the wrong one is worse than naming two, so a weak sign spares whoever has another.
func weigh(left []*evidence, c Change) []*evidence {
	narrow := func(shows, spared func(*evidence) bool) {
		if len(left) > 1 && slices.ContainsFunc(left, shows) {
			left = slices.DeleteFunc(slices.Clone(left), func(e *evidence) bool { return !shows(e) && !spared(e) })
		}
	}
	nobody := func(*evidence) bool { return false }
	wrote := func(e *evidence) bool { return c.Written && e.wrote }
	briefAndNames := func(e *evidence) bool { return e.brief && e.names(c.Path) }

	narrow(func(e *evidence) bool { return e.ran }, nobody)
	narrow(func(e *evidence) bool { return c.Written && e.output }, nobody)
	narrow(func(e *evidence) bool { return e.open[c.Path] }, nobody)
	// A command that names a job's log most likely only reads it.
	narrow(func(e *evidence) bool { return e.keepsChanging(c.Path) },
		func(e *evidence) bool { return briefAndNames(e) && (e.wrote || !c.Written) })
	if !slices.ContainsFunc(left, func(e *evidence) bool { return e.bySession() }) {
		return left // nothing hangs on which of them it was
	}
	// What is typed in an interactive shell is not known, so that may name the file too.
	narrow(briefAndNames, func(e *evidence) bool { return e.Command == "" })

	// A little more for a file shows no write to a disk. So whoever has another claim to it is spared, unless a
	// command that names the file has written too.
	settled := slices.ContainsFunc(left, func(e *evidence) bool { return briefAndNames(e) && wrote(e) })
	anyFresh := slices.ContainsFunc(left, isFresh)
	personal := func(e *evidence) bool {
		return !settled && e.Author.Kind == wire.ByPerson && (e.Command == "" || e.names(c.Path))
	}
	narrow(wrote, func(e *evidence) bool { return personal(e) || e.bySession() && e.names(c.Path) && !anyFresh })

	fills := func(e *evidence) bool { return c.Created && e.keepsFilling(filepath.Dir(c.Path)) }
	narrow(isFresh, func(e *evidence) bool { return fills(e) || personal(e) && !c.Deleted })
	narrow(fills, func(e *evidence) bool { return isFresh(e) || e.names(c.Path) || personal(e) })
	// To take a deletion back destroys nothing, whoever made it.
	narrow(func(e *evidence) bool { return c.Deleted && e.Author.Kind != wire.ByJob }, nobody)
	return left
}

// isFresh reports whether a command has only just started.
func isFresh(e *evidence) bool { return !e.seen }
