package search

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"hearth/workspace/charset"
	"hearth/workspace/edit"
	"hearth/workspace/wire"
)

// What one search returns at most.
const (
	maxResultLines = 300
	maxResultBytes = 32 << 10
	maxLineBytes   = 400
	maxContext     = 20
	maxTooLarge    = 10
)

// A scan is the search of one file.
type scan struct {
	name     string
	done     chan struct{}
	lines    []wire.Line
	tooLarge bool
}

// Grep searches the text files of a tree in parallel.
func Grep(ctx context.Context, t Tree, args wire.GrepArgs) (wire.Matches, error) {
	re, err := compile(args)
	if err != nil {
		return wire.Matches{}, err
	}
	wanted := func(string) bool { return true }
	if args.Glob != "" {
		if wanted, err = t.matcher(args.Glob); err != nil {
			return wire.Matches{}, err
		}
	}
	if err := t.check(); err != nil {
		return wire.Matches{}, err
	}

	// Scans enter the queue in path order. Its size bounds how many run at once.
	queue := make(chan *scan, 2*runtime.GOMAXPROCS(0))
	walking, enough := context.WithCancel(ctx)
	var scans sync.WaitGroup
	scans.Go(func() {
		defer close(queue)
		for file, entry := range t.files(walking) {
			if entry.Type().IsRegular() && wanted(file) {
				s := &scan{name: t.name(file), done: make(chan struct{})}
				queue <- s
				scans.Go(func() { s.run(file, re, min(max(args.Context, 0), maxContext)) })
			}
		}
	})
	found := collect(queue)
	enough()
	for range queue { //nolint:revive // draining lets the walk see that it is cancelled
	}
	scans.Wait()
	return found, ctx.Err()
}

func compile(args wire.GrepArgs) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(args.Pattern); err != nil {
		return nil, fmt.Errorf("%w; the syntax is RE2, so put a backslash before a literal ( [ { . or *", err)
	}
	if args.IgnoreCase {
		return regexp.Compile("(?i)" + args.Pattern)
	}
	return regexp.Compile(args.Pattern)
}

func collect(queue <-chan *scan) wire.Matches {
	var found wire.Matches
	lines, size := 0, 0
	for s := range queue {
		<-s.done
		if s.tooLarge && len(found.TooLarge) < maxTooLarge {
			found.TooLarge = append(found.TooLarge, s.name)
		}
		for i, line := range s.lines {
			if lines == maxResultLines || size >= maxResultBytes {
				s.lines, found.Truncated = s.lines[:i], true
				break
			}
			lines, size = lines+1, size+len(s.name)+len(line.Text)
		}
		if len(s.lines) > 0 {
			found.Files = append(found.Files, wire.FileMatches{Path: s.name, Lines: s.lines})
		}
		if found.Truncated {
			break
		}
	}
	return found
}

func (s *scan) run(file string, re *regexp.Regexp, around int) {
	defer close(s.done)
	raw, err := edit.Load(file, s.name, edit.MaxSize)
	s.tooLarge = errors.As(err, new(edit.SizeError))
	if err != nil || len(raw) == 0 || charset.Binary(raw) {
		return
	}
	text, _ := charset.Decode(raw)
	if literal, _ := re.LiteralPrefix(); !strings.Contains(text, literal) {
		return
	}
	lines := strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
	next, until := 0, -1 // the first line not yet taken; the last of the trailing context
	for i := 0; i < len(lines) && len(s.lines) <= maxResultLines; i++ {
		match := re.MatchString(lines[i])
		if match {
			until = i + around
		}
		if i > until {
			continue
		}
		for next = max(next, i-around); next <= i; next++ {
			kept := strings.Clone(edit.Clip(lines[next], maxLineBytes)) // or it would keep the whole file in memory
			s.lines = append(s.lines, wire.Line{Number: next + 1, Text: kept, Match: match && next == i})
		}
	}
}
