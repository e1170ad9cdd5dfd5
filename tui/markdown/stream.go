package markdown

import (
	"strings"

	"hearth/workspace/fence"
)

// A Stream finds the finished blocks of a growing text. The zero value is ready
// for a new one. Each line is looked at once, however often it is called.
type Stream struct {
	taken   int // the end of what has been returned
	scanned int // the end of the whole lines seen
	fence   fence.Fence
	gap     bool // the last line seen was blank
}

// Blocks returns those that text has finished since the last call. A block ends
// where a blank line, outside a code fence, is followed by an unindented one.
func (s *Stream) Blocks(text string) []string {
	var blocks []string
	for s.scanned < len(text) {
		rest := text[s.scanned:]
		if s.gap && !strings.ContainsRune(" \t\r\n", rune(rest[0])) {
			if block := text[s.taken:s.scanned]; strings.TrimSpace(block) != "" {
				blocks = append(blocks, block)
			}
			s.taken, s.gap = s.scanned, false
		}
		line, _, whole := strings.Cut(rest, "\n")
		if !whole {
			break
		}
		s.gap = !s.fence.Holds(line) && strings.TrimSpace(line) == ""
		s.scanned += len(line) + 1
	}
	return blocks
}

// Open returns the part of text that Blocks has not returned.
func (s *Stream) Open(text string) string { return text[min(s.taken, len(text)):] }

// Started reports whether any block has been returned.
func (s *Stream) Started() bool { return s.taken > 0 }
