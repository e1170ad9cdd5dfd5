package library

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"hearth/workspace/disk"
	"hearth/workspace/edit"
	"hearth/workspace/instruct"
	"hearth/workspace/wire"
)

const (
	maxDepth = 3
	// maxWatched bounds the files and folders that a scan looks at, since every step of a turn checks them.
	maxWatched = 5000
)

// A shelf is a folder that holds one kind of entry. Links in it may not leave root.
type shelf struct {
	kind      wire.EntryKind
	scope     wire.Scope
	root, dir string
	// from is the plugin package that it is part of, if any.
	from string
}

// shelfNames are in order of precedence.
var shelfNames = []struct {
	name string
	kind wire.EntryKind
}{{"skills", wire.Skill}, {"commands", wire.Command}, {"agents", wire.Profile}, {"memory", wire.Memory}}

// A scan is what the folders held at one moment. It is never changed once it is made.
type scan struct {
	instruct.Places
	catalog wire.Catalog
	// found has every entry, those that are shadowed too.
	found []found
	// open are the real paths of the folders of skills and facts.
	open []string
	// watched has the stamp of all that the catalog depends on, or a zero one for what is missing.
	watched map[string]disk.Stamp
	// settled says that any change since is sure to show in watched.
	settled bool

	started time.Time
	size    int
	named   map[entryKey]int // indexes catalog.Entries
}

type found struct {
	source
	wire.Entry
}

type entryKey struct {
	namespace wire.EntryKind
	name      string
}

func emptyScan(p instruct.Places) *scan {
	return &scan{Places: p, watched: map[string]disk.Stamp{}, settled: true, started: time.Now(), named: map[entryKey]int{}}
}

func newScan(p instruct.Places) *scan {
	s := emptyScan(p)
	shelves := slices.Concat(s.shelves(p.Workspace, wire.Project), s.shelves(p.Base, wire.Project), s.shelves(p.Home, wire.Global), s.packaged())
	isMemory := func(sh shelf) bool { return sh.kind == wire.Memory }
	// Facts pile up by themselves, so they come last, where they cannot crowd out the rest.
	for _, sh := range slices.DeleteFunc(slices.Clone(shelves), isMemory) {
		s.folder(sh, nil)
	}
	if own := ownShelf(p, wire.Project); s.watch(own.dir) {
		s.folder(own, nil)
	}
	for _, sh := range shelves {
		if isMemory(sh) {
			s.folder(sh, nil)
		}
	}
	raw, _ := json.Marshal(s.catalog) // its types always encode
	sum := sha256.Sum256(raw)
	s.catalog.Digest = hex.EncodeToString(sum[:])
	return s
}

// stampAt follows links.
func stampAt(path string) disk.Stamp {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return disk.Stamp{}
	}
	return disk.StampOf(&st)
}

// watch comes before a file is read, so that a change meanwhile makes the scan stale. It reports whether there is such a file.
func (s *scan) watch(path string) bool {
	stamp := stampAt(path)
	s.watched[path], s.settled = stamp, s.settled && stamp.Settled(s.started)
	return stamp != disk.Stamp{}
}

// current reports whether a new scan would find the same.
func (s *scan) current() bool {
	for path, stamp := range s.watched {
		if stampAt(path) != stamp {
			return false
		}
	}
	return s.settled
}

func (s *scan) shelves(root string, scope wire.Scope) (all []shelf) {
	for _, convention := range instruct.ConventionFolders {
		dir := filepath.Join(root, convention)
		if root == "" || !s.watch(dir) {
			continue
		}
		for _, sh := range shelfNames {
			for _, path := range instruct.Find(dir, sh.name) {
				all = append(all, shelf{kind: sh.kind, scope: scope, root: root, dir: path})
			}
		}
	}
	return all
}

// packaged returns the shelves of the plugin packages, which have no memory.
func (s *scan) packaged() (all []shelf) {
	if s.Packages == "" || !s.watch(s.Packages) {
		return nil
	}
	links, _ := os.ReadDir(s.Packages)
	for _, link := range links {
		all = append(all, shelvesOf(link.Name(), filepath.Join(s.Packages, link.Name()))...)
	}
	return all
}

func shelvesOf(name, dir string) (all []shelf) {
	root, _ := filepath.EvalSymlinks(dir) // doctor reports one that is missing
	for _, sh := range shelfNames {
		for _, path := range instruct.Find(dir, sh.name) {
			if sh.kind != wire.Memory {
				all = append(all, shelf{sh.kind, wire.Global, root, path, name})
			}
		}
	}
	return all
}

// Packaged returns the entries of one plugin package in a folder.
func Packaged(name, dir string) wire.Catalog {
	s := emptyScan(instruct.Places{Home: dir, Workspace: dir})
	for _, sh := range shelvesOf(name, dir) {
		s.folder(sh, nil)
	}
	return s.catalog
}

// folder takes in the one that some names lead to from a shelf.
func (s *scan) folder(sh shelf, names []string) {
	dir := filepath.Join(sh.dir, filepath.Join(names...))
	s.watch(dir)
	children, err := s.list(sh, dir, len(names))
	if err != nil {
		s.skip(sh.kind, err)
		return
	}
	if i := slices.IndexFunc(children, func(c fs.DirEntry) bool { return strings.EqualFold(c.Name(), "SKILL.md") }); i >= 0 && sh.kind == wire.Skill && len(names) > 0 {
		delete(s.watched, dir) // the file's stamp is enough, whatever else is beside it
		s.file(source{shelf: sh, path: filepath.Join(dir, children[i].Name()), name: names[len(names)-1]})
		return
	}
	for _, child := range children {
		path, lower := filepath.Join(dir, child.Name()), strings.ToLower(child.Name())
		name, markdown := strings.CutSuffix(lower, ".md")
		switch {
		case len(s.watched) >= maxWatched:
			s.skip(sh.kind, fmt.Errorf("%s is not read to its end, at the limit of %d files and folders", s.Name(sh.dir), maxWatched))
			return
		case lower[0] == '.' || lower == "node_modules" || lower == "readme.md" || sh.kind == wire.Memory && strings.EqualFold(lower, indexName):
		case markdown && !child.IsDir():
			if sh.kind == wire.Command {
				name = strings.Join(append(slices.Clip(names), name), ":")
			}
			s.file(source{shelf: sh, path: path, name: name, loose: sh.kind == wire.Skill && len(names) > 0})
		case strings.HasSuffix(lower, ".md.txt"):
			s.skip(sh.kind, fmt.Errorf("%s ends in .txt; rename it so that it ends in .md", s.Name(path)))
		case child.IsDir() || child.Type() == fs.ModeSymlink && !isFile(path):
			s.folder(sh, append(slices.Clip(names), child.Name()))
		}
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func (s *scan) list(sh shelf, dir string, depth int) ([]fs.DirEntry, error) {
	shown := s.Name(dir)
	target, err := within(sh.root, dir, shown)
	switch {
	case err != nil:
		return nil, err
	case depth > maxDepth:
		return nil, fmt.Errorf("%s is over the limit of %d folders deep; move it up", shown, maxDepth)
	}
	children, err := os.ReadDir(target)
	if err != nil {
		return nil, edit.Explain(shown, err)
	}
	if sh.from != "" { // whose texts may refer to any of its files
		s.open = append(s.open, sh.root)
	} else if (sh.kind == wire.Skill || sh.kind == wire.Memory) && target != sh.root {
		s.open = append(s.open, target)
	}
	return children, nil
}

func (s *scan) file(src source) {
	if s.watch(src.path); s.CameAlong(src.path) {
		return
	}
	d, err := src.read(s.Places)
	switch {
	case errors.Is(err, errNoEntry):
		return
	case err != nil:
		s.skipFile(wire.Skipped{Kind: src.kind, File: d.File, Name: s.freeName(src, d.Name)}, err)
		return
	case len(s.found) == wire.MaxEntries || s.size+d.Size() > wire.MaxCatalogBytes:
		s.skip(src.kind, fmt.Errorf("%s is not read to its end, at the limit of %d entries or %d MB of front matter", s.Name(src.dir), wire.MaxEntries, wire.MaxCatalogBytes>>20))
		return
	}
	s.found, s.size = append(s.found, found{src, d.Entry}), s.size+d.Size()
	key := entryKey{d.Kind.Namespace(), d.Name}
	if i, taken := s.named[key]; taken {
		s.catalog.Entries[i].Shadows = append(s.catalog.Entries[i].Shadows, d.Path)
		return
	}
	s.named[key] = len(s.catalog.Entries)
	s.catalog.Entries = append(s.catalog.Entries, d.Entry)
}

func (s *scan) skip(kind wire.EntryKind, why error) { s.skipFile(wire.Skipped{Kind: kind}, why) }

// freeName returns the name that a file which cannot be used would have had, or "" if another has it already.
func (s *scan) freeName(src source, declared string) string {
	name := declared
	if name == "" {
		name = strings.TrimPrefix(src.from+":"+wire.EntryName(src.name), ":")
	}
	if _, taken := s.named[entryKey{src.kind.Namespace(), name}]; taken || src.loose || wire.CheckName(name) != nil {
		return ""
	}
	return name
}

// skipFile is skip for a reason that may quote a file.
func (s *scan) skipFile(skipped wire.Skipped, why error) {
	skipped.Reason = fmt.Sprintf("%.*s", wire.MaxReasonLength, why)
	if len(s.catalog.Skipped) == wire.MaxSkipped-1 {
		skipped.Reason = fmt.Sprintf("further files, past the limit of %d reasons", wire.MaxSkipped)
	}
	if len(s.catalog.Skipped) < wire.MaxSkipped && !slices.Contains(s.catalog.Skipped, skipped) {
		s.catalog.Skipped = append(s.catalog.Skipped, skipped)
	}
}
