// Package parcel turns a user's folders into a tar stream, and back. A worker
// does both. Everyone who reads such a stream passes it through a [Checker].
//
// A parcel holds files, folders, symbolic links and hard links, with their
// modes and times of modification. Each folder comes before what is in it, and
// the names in a folder are in the order of [compare].
package parcel

import (
	"archive/tar"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The folders at the top of a parcel, in their order.
const (
	Home  = "home"
	State = "state"
	Work  = "work"
)

var tops = []string{Home, State, Work}

// maxPath bounds a name in a parcel, and the target of a link.
const maxPath = 4096

// Folders say where a user's are, by their names in a parcel.
type Folders map[string]string

// compare orders the names in a folder. Git and the store of checkpoints write
// an object before what names it, so reading the objects last finds every one
// that is named, though commits and checkpoints are made meanwhile.
func compare(a, b string) int {
	late := func(name string) bool { return name == "objects" || name == "packs" }
	switch {
	case late(a) == late(b):
		return strings.Compare(a, b)
	case late(a):
		return 1
	}
	return -1
}

// A Checker follows one parcel. It admits no name twice, and none but in a
// folder that the parcel has made, so nothing can be written through a link.
type Checker struct {
	last    []string // the previous entry's path
	folders int      // how many of its parts are folders
}

// Admit returns what counts of the next entry's header, or why that has no place in a parcel.
func (c *Checker) Admit(h *tar.Header) (*tar.Header, error) {
	clean, err := c.admit(h)
	if err != nil {
		return nil, fmt.Errorf("the entry %.200q %w", h.Name, err)
	}
	return clean, nil
}

func (c *Checker) admit(h *tar.Header) (*tar.Header, error) {
	name, isFolder := h.Name, h.Typeflag == tar.TypeDir
	if isFolder {
		name = strings.TrimSuffix(name, "/")
	}
	path, ok := split(name)
	depth := len(path) - 1
	switch {
	case !ok || depth == 0 && !isFolder:
		return nil, errors.New("is not inside home, state or work")
	case depth > c.folders || !slices.Equal(path[:depth], c.last[:depth]):
		return nil, errors.New("does not follow a folder that holds it")
	case slices.CompareFunc(c.last, path, compare) >= 0:
		return nil, errors.New("is repeated or out of order")
	}
	// No program keeps the right to run as its owner, who might be root once an admin has used tar.
	clean := &tar.Header{Format: tar.FormatPAX, Typeflag: h.Typeflag, Name: name, Mode: h.Mode & 0o777, ModTime: h.ModTime}
	switch h.Typeflag {
	case tar.TypeDir:
		clean.Name, clean.Mode, depth = name+"/", h.Mode&0o3777, depth+1
	case tar.TypeReg:
		clean.Size = h.Size
	case tar.TypeSymlink:
		if clean.Linkname = h.Linkname; h.Linkname == "" || len(h.Linkname) > maxPath {
			return nil, errors.New("is a link without a usable target")
		}
	case tar.TypeLink:
		target, ok := split(h.Linkname)
		if clean.Linkname = h.Linkname; !ok || len(target) < 2 || target[0] != path[0] || slices.CompareFunc(target, path, compare) >= 0 {
			return nil, errors.New("is a hard link to no earlier file of its own tree")
		}
	default:
		return nil, errors.New("is no file, folder or link")
	}
	c.last, c.folders = path, depth
	return clean, nil
}

func split(name string) (path []string, ok bool) {
	path = strings.Split(name, "/")
	odd := func(part string) bool { return part == "" || part == "." || part == ".." }
	return path, len(name) <= maxPath && slices.Contains(tops, path[0]) && !slices.ContainsFunc(path, odd)
}

// Fill writes n zero bytes, in place of content that a header has promised and that cannot be had.
func Fill(w *tar.Writer, n int64) error {
	for zeros := make([]byte, min(n, 64<<10)); n > 0; n -= int64(len(zeros)) {
		if _, err := w.Write(zeros[:min(n, int64(len(zeros)))]); err != nil {
			return err
		}
	}
	return nil
}
