package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"hearth/workspace/edit"
	"hearth/workspace/wire"
)

// maxLinks bounds a chain of links that lead to a file not yet made.
const maxLinks = 40

// absolute returns path as written, from the root.
func (c *call) absolute(path string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(c.home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(c.dir, path)
}

// resolve returns the real path of a file that need not exist yet.
func (c *call) resolve(path string) (string, error) {
	resolved, err := followLinks(c.absolute(path), maxLinks)
	if err != nil {
		return "", edit.Explain(path, err)
	}
	return resolved, nil
}

func followLinks(path string, links int) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	dir, err := followLinks(filepath.Dir(path), links)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, filepath.Base(path))
	target, _ := os.Readlink(path)
	switch {
	case target == "":
		return path, nil
	case links == 0:
		return "", fmt.Errorf("too many links: the limit is %d in a row; look for a loop with ls -l", maxLinks)
	case !filepath.IsAbs(target):
		target = filepath.Join(dir, target)
	}
	return followLinks(target, links-1)
}

// relative returns path from the workspace, if it is inside.
func (c *call) relative(path string) (name string, inside bool) {
	if path == c.dir {
		return ".", true
	}
	return strings.CutPrefix(path, c.dir+"/")
}

// writable resolves a path that is about to change.
func (c *call) writable(path string) (string, error) {
	resolved, err := c.resolve(path)
	if err != nil {
		return "", err
	}
	return resolved, c.mustHold(path, resolved)
}

// movable resolves an end of a move, all but its last part: a link is moved itself.
func (c *call) movable(path string) (string, error) {
	written := c.absolute(path)
	dir, err := followLinks(filepath.Dir(written), maxLinks)
	if err != nil {
		return "", edit.Explain(path, err)
	}
	resolved := filepath.Join(dir, filepath.Base(written))
	return resolved, c.mustHold(path, resolved)
}

// mustHold refuses a path that resolves to somewhere outside the workspace.
func (c *call) mustHold(path, resolved string) error {
	if _, inside := c.relative(resolved); !inside {
		return fmt.Errorf("%s leads outside the workspace, to %s; only files inside it can be changed", path, resolved)
	}
	return nil
}

func locate(_ context.Context, c *call, args wire.PathArgs) (wire.Location, error) {
	path, err := c.unmaskPath(args.Path)
	if err != nil {
		return wire.Location{}, err
	}
	resolved, err := c.resolve(path)
	if err != nil {
		return wire.Location{}, err
	}
	return c.location(path, resolved), nil
}

func (c *call) location(path, resolved string) wire.Location {
	var l wire.Location
	l.Written, _ = c.relative(c.absolute(path))
	l.Path, l.Inside = c.relative(resolved)
	if l.Path == "~" || strings.HasPrefix(l.Path, "~/") {
		l.Path = "./" + l.Path // or the next operation would take it for the home folder
	}
	info, err := os.Lstat(resolved)
	l.IsDir = err == nil && info.IsDir()
	l.Saved = filepath.Dir(resolved) == c.spills() || filepath.Dir(resolved) == c.pages() || !l.Inside && c.library.Holds(c.places(), resolved)
	return l
}
