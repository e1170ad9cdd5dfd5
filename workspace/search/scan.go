package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"syscall"

	"hearth/workspace/charset/declared"
	"hearth/workspace/edit"
	"hearth/workspace/mask"
	"hearth/workspace/wire"
)

const (
	maxLineBytes = 400
	maxContext   = 20
	// blockSize is how much text is searched at a time: enough to stay in the
	// processor's cache, and little to waste when the results are full.
	blockSize = 64 << 10
	// manySteps of a regular expression take seconds.
	manySteps = 1 << 28
)

// A query is a compiled pattern. Its needles and its program only rule lines
// out: what matches is always decided by re.
type query struct {
	re      *regexp.Regexp
	program *syntax.Prog
	needles []needle
	around  int
	secrets *mask.Set
	// seeksMask means that the pattern may be about masks, and so is matched against the masked text.
	seeksMask bool
	// encodings is shared by all the scanners of one search.
	encodings declared.Finder
}

func compile(args wire.GrepArgs) (*query, error) {
	pattern := args.Pattern
	if len(pattern) > maxPatternBytes {
		return nil, errLongPattern
	}
	if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		if e, ok := errors.AsType[*syntax.Error](err); ok && slices.Contains([]syntax.ErrorCode{syntax.ErrNestingDepth, syntax.ErrInvalidRepeatSize, syntax.ErrLarge}, e.Code) {
			return nil, fmt.Errorf("%s: RE2's limits are 1,000 levels, and 1,000 repeats of anything; simplify the pattern", e.Code)
		}
		return nil, fmt.Errorf("%w; the syntax is RE2, so put a backslash before a literal ( [ { . or *", err)
	}
	if args.IgnoreCase {
		pattern = "(?i)" + pattern
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	q := &query{needles: required(parsed).list, around: min(max(args.Context, 0), maxContext)}
	q.secrets, q.seeksMask = args.Secrets, args.Secrets != nil && strings.Contains(pattern, `\[secret`)
	if q.program, err = syntax.Compile(parsed.Simplify()); err != nil {
		return nil, err
	}
	q.re, err = regexp.Compile(pattern)
	return q, err
}

// A scanner searches one file after another, in the same memory.
type scanner struct {
	*query
	automaton *automaton
	buffer    []byte
	offsets   []int
}

func newScanner(q *query) *scanner {
	return &scanner{query: q, automaton: newAutomaton(q.program), buffer: make([]byte, blockSize)}
}

// load returns a file's text, which lasts until the next call, and whose last
// line is ended like the rest. A file that is binary or cannot be read has none.
//
// It does without package os, whose extra system calls cost as much as
// searching a file of ordinary size.
func (s *scanner) load(file string) (text []byte, tooLarge bool) {
	fd, err := retried(func() (int, error) {
		return syscall.Open(file, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	})
	if err != nil {
		return nil, false
	}
	defer syscall.Close(fd)
	var info syscall.Stat_t
	if _, err := retried(func() (int, error) { return 0, syscall.Fstat(fd, &info) }); err != nil || info.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return nil, false
	}
	size := int(min(info.Size, edit.MaxSize))
	if size == 0 { // which is also what the files of /proc claim
		size = blockSize
	}
	text = fill(fd, s.buffer[:0], min(size, blockSize))
	switch {
	case len(text) == 0 || s.encodings.Binary(file, text):
		return nil, false
	case info.Size > edit.MaxSize:
		return nil, true
	}
	s.buffer = fill(fd, slices.Grow(text, size+1-len(text)), size)
	return endLine(s.encodings.UTF8(file, s.buffer)), false
}

// fill reads until text has this size, for which it must have room, or the file ends.
func fill(fd int, text []byte, size int) []byte {
	for len(text) < size {
		n, _ := retried(func() (int, error) { return syscall.Read(fd, text[len(text):size]) })
		if n <= 0 {
			break
		}
		text = text[:len(text)+n]
	}
	return text
}

// retried repeats a system call that a signal interrupts, as it can on a network file system.
func retried(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err != syscall.EINTR { //nolint:errorlint // system calls do not wrap
			return n, err
		}
	}
}

func endLine(text []byte) []byte {
	if len(text) > 0 && text[len(text)-1] != '\n' {
		return append(text, '\n')
	}
	return text
}

// lineAt returns the line that starts at an offset, without its end.
func lineAt(text []byte, start int) []byte {
	return bytes.TrimSuffix(text[start:nextLine(text, start)-1], []byte("\r"))
}

// matches yields the offset of each line that matches, in order.
func (s *scanner) matches(ctx context.Context, text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for start := 0; start < len(text) && ctx.Err() == nil; start = nextLine(text, start+blockSize) {
			for _, at := range s.candidates(text[start:nextLine(text, start+blockSize)]) {
				if ctx.Err() != nil || s.match(ctx, lineAt(text, start+at)) && !yield(start+at) {
					return
				}
			}
		}
	}
}

// match takes the slower way, which can be stopped, if a long line meets a large pattern.
func (s *scanner) match(ctx context.Context, line []byte) bool {
	if int64(len(line))*int64(len(s.program.Inst)) < manySteps {
		return s.re.Match(line)
	}
	return s.re.MatchReader(stoppable{ctx, bytes.NewReader(line)})
}

type stoppable struct {
	ctx  context.Context
	text io.RuneReader
}

func (s stoppable) ReadRune() (rune, int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return s.text.ReadRune()
}

func (s *scanner) candidates(block []byte) []int {
	found := s.offsets[:0]
	if s.needles == nil {
		found = s.automaton.candidates(found, block)
	}
	for _, n := range s.needles {
		for from := 0; ; {
			at := n.index(block[from:])
			if at < 0 {
				break
			}
			line := lane{lineAround(block, from+at), nextLine(block, from+at), lineStart}
			found, from = s.automaton.finish(found, block, line), line.end
		}
	}
	slices.Sort(found)
	s.offsets = found
	return slices.Compact(found)
}

// search returns the matching lines with their context. It stops once they are more than a page.
func (s *scanner) search(ctx context.Context, text []byte) []wire.Line {
	var (
		lines      []wire.Line
		at, number = 0, 1 // the first line that has been neither taken nor passed
		trailing   int    // how many more lines the last match's context has
	)
	if s.seeksMask {
		text = []byte(s.secrets.Hide(string(text)))
	}
	take := func(match bool) {
		line := s.secrets.Hide(string(lineAt(text, at)))
		lines = append(lines, wire.Line{Number: number, Text: edit.Clip(line, maxLineBytes), Match: match})
		at, number = nextLine(text, at), number+1
	}
	takeTrailing := func(until int) {
		for ; trailing > 0 && at < until; trailing-- {
			take(false)
		}
	}
	for match := range s.matches(ctx, text) {
		takeTrailing(match)
		first := match
		for i := 0; i < s.around && first > at; i++ {
			first = lineAround(text, first-1)
		}
		for at, number = first, number+bytes.Count(text[at:first], []byte("\n")); at <= match; {
			take(at == match)
		}
		if trailing = s.around; len(lines) > wire.MaxMatchLines {
			return lines
		}
	}
	takeTrailing(len(text))
	return lines
}
