package checkpoint

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"hearth/workspace/wire"
)

// Patch writes, for git apply, what some spans changed in all. It begins with a
// comment, which git passes over, for each change that it cannot show.
//
// It goes at its reader's pace, so it does not hold the collector off: if a
// checkpoint is dropped meanwhile, it fails.
func (s *Store) Patch(ctx context.Context, spans []wire.Span, to io.Writer) error {
	if err := s.prepare(); err != nil {
		return err
	}
	changes, unknown, err := s.combine(ctx, spans)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(to, 64<<10)
	for i, path := range slices.Sorted(maps.Keys(unknown)) {
		if i == maxNames {
			fmt.Fprintf(out, "# Not shown: %d more\n", len(unknown)-i)
			break
		}
		fmt.Fprintf(out, "# Not shown: %s (%s)\n", quote(path), s.limits.why(unknown[path]))
	}
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		before, err := s.version(path, changes[path].from)
		if err != nil {
			return err
		}
		after, err := s.version(path, changes[path].to)
		if err != nil {
			return err
		}
		if _, err := out.Write(gitDiff(path, before, after)); err != nil {
			return err
		}
	}
	return out.Flush()
}

type change struct{ from, to entry }

// combine returns each path's first and last entry, and those whose change no checkpoint shows.
func (s *Store) combine(ctx context.Context, spans []wire.Span) (changes map[string]change, unknown map[string]kind, err error) {
	changes, unknown = map[string]change{}, map[string]kind{}
	for _, span := range spans {
		top, err := s.between(ctx, span)
		if err != nil {
			return nil, nil, err
		}
		for d := range top.all {
			_, seen := changes[d.path]
			switch from, to := d.from.kind, d.to.kind; {
			case span.Restores && !seen:
			case from == absent && to == ignored, from == ignored && to == absent: // nobody expects these in a patch
			case to.leftOut():
				unknown[d.path] = to
			case from.leftOut():
				unknown[d.path] = from
			case from.leaf() || to.leaf():
				c := changes[d.path]
				if !seen {
					c.from = d.from
				}
				changes[d.path] = change{c.from, d.to}
			}
		}
	}
	return changes, unknown, nil
}

func (s *Store) version(path string, e entry) (v version, err error) {
	switch {
	case e.kind == link:
		v.mode = gitLink
	case e.kind == file && e.mode&0o100 != 0:
		v.mode = gitExecutable
	case e.kind == file:
		v.mode = gitFile
	}
	v.content, err = s.content(path, e)
	return v, err
}
