// Package printout keeps what commands print, within bounds, and makes it cheap
// for a model to read. No writer here ever fails, so none can stop a command.
package printout

import (
	"fmt"
	"regexp"
	"slices"

	"hearth/workspace/disk"
)

const (
	// Cap is how much of one command's output is kept: its head, and the latest of the rest.
	Cap     = 8 << 20
	keptTop = 1 << 20
)

var overCap = fmt.Sprintf("only %s of a command's output is kept", disk.Size(Cap))

// gap stands in the place of output that is gone.
func gap(bytes int64, reason string) string {
	return fmt.Sprintf("\n[%s dropped: %s]\n", disk.Size(bytes), reason)
}

// gapLine matches what gap returns.
var gapLine = regexp.MustCompile(`\n\[[\d.]+ \w+ dropped: [^\n]*\]\n`)

// A Text is some output, with a line in the place of each part that was dropped.
type Text struct {
	Raw     []byte
	Dropped int64
	// Interrupted means that the command was ended from outside, perhaps in the middle of a word.
	Interrupted bool
}

// A Buffer keeps output in memory. The zero value is empty.
type Buffer struct {
	kept    []byte // once that is full, what follows its top is a ring
	oldest  int    // in the ring
	dropped int64
}

func (b *Buffer) Write(p []byte) (int, error) {
	fits := min(len(p), Cap-len(b.kept))
	b.kept = append(b.kept, p[:fits]...)
	for rest := p[fits:]; len(rest) > 0; {
		n := copy(b.kept[keptTop+b.oldest:], rest)
		rest, b.oldest, b.dropped = rest[n:], (b.oldest+n)%(Cap-keptTop), b.dropped+int64(n)
	}
	return len(p), nil
}

// Text returns what the buffer holds.
func (b *Buffer) Text() Text {
	if b.dropped == 0 {
		return Text{Raw: b.kept}
	}
	top, ring := b.kept[:keptTop], b.kept[keptTop:]
	raw := slices.Concat(top, []byte(gap(b.dropped, overCap)), ring[b.oldest:], ring[:b.oldest])
	return Text{Raw: raw, Dropped: b.dropped}
}
