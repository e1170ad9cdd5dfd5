package checkpoint

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// staged are the files of one checkout that a rewind will change, and whose changes are in git's index.
type staged struct {
	checkout
	// same are staged just as they are in the workspace, and so as they have been saved. The rest are others.
	same, others []string
}

// findStaged must be called before the plan is carried out. What git cannot tell counts as not staged.
func (t *tracker) findStaged(ctx context.Context, p *plan, git Git) map[string]staged {
	planned := map[string][]string{} // by the checkout's folder, and from there
	for path := range p.entries {
		for dir := path; dir != ""; {
			if dir, _ = split(dir); p.root.find(join(dir, gitName)) != nil {
				planned[dir] = append(planned[dir], strings.TrimPrefix(path[len(dir):], "/"))
				break
			}
		}
	}
	found := map[string]staged{}
	for dir, paths := range planned {
		s := staged{checkout: checkout{filepath.Join(t.dir, dir), git}}
		if readHead(s.dir).unfinished != "" {
			continue
		}
		inIndex := s.names(ctx, "--cached")
		if paths = slices.DeleteFunc(paths, func(path string) bool { return !inIndex[path] }); len(paths) == 0 {
			continue
		}
		differs := s.names(ctx)
		for _, path := range paths {
			if differs[path] {
				s.others = append(s.others, path)
			} else {
				s.same = append(s.same, path)
			}
		}
		found[dir] = s
	}
	return found
}

// names returns the paths that git diff lists.
func (c checkout) names(ctx context.Context, options ...string) map[string]bool {
	lines, _ := c.run(
		ctx,
		append([]string{"diff", "--name-only", "--no-renames", "--ignore-submodules", "-z"}, options...)...)
	names := map[string]bool{}
	for name := range strings.SplitSeq(strings.Join(lines, "\n"), "\x00") {
		names[name] = true
	}
	return names
}

// unstage keeps the next commit from having what a rewind has taken back. Where it cannot, it says so in the plan.
func unstage(ctx context.Context, p *plan, found map[string]staged, touched map[string]bool) {
	for _, dir := range slices.Sorted(maps.Keys(found)) {
		s := found[dir]
		untouched := func(path string) bool { return !touched[join(dir, path)] }
		left := slices.DeleteFunc(s.others, untouched)
		for batch := range slices.Chunk(slices.DeleteFunc(s.same, untouched), 200) {
			args := []string{"reset", "--quiet", "--"}
			for _, path := range batch {
				args = append(args, ":(literal)"+path)
			}
			if _, err := s.run(ctx, args...); err != nil {
				left = append(left, batch...)
			}
		}
		if len(left) == 0 {
			continue
		}
		// Another version is staged, which no checkpoint holds. It may well be what the file now is again.
		differs := s.names(ctx)
		for _, path := range left {
			if differs[path] {
				p.blocked[join(dir, path)] = errors.New(
					"the file is put back, but git's index has another version of it",
				)
			}
		}
	}
}
