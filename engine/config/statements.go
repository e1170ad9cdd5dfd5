package config

import (
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
)

// maxDepth bounds the nesting of brackets, on which the parser recurses.
const maxDepth = 16

// A statement is a header or an assignment, with the lines that it takes up.
// The TOML parser does not tell where values are; this is how they are found,
// to be named in errors and to be changed without disturbing the rest.
type statement struct {
	key         []string // of an assignment, relative to the last header
	header      bool
	repeated    bool // a [[header]]
	first, last int
}

// scan calls visit with each byte of text that is not in a string or a
// comment, its line, and the depth of the brackets around it.
func scan(text string, visit func(offset, line, depth int)) {
	line, depth := 1, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '#':
			for i+1 < len(text) && text[i+1] != '\n' {
				i++
			}
			continue
		case '"', '\'':
			end := stringEnd(text, i)
			line += strings.Count(text[i:end], "\n")
			i = end - 1
			continue
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		visit(i, line, depth)
		if text[i] == '\n' {
			line++
		}
	}
}

// stringEnd returns the offset after the string that opens at start.
func stringEnd(text string, start int) int {
	quote := text[start : start+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[start:], triple) {
		quote = triple
	}
	for i := start + len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote[0] == '"':
			i++
		case strings.HasPrefix(text[i:], quote) && (len(quote) == 1 || !strings.HasPrefix(text[i+1:], quote)):
			return i + len(quote)
		}
	}
	return len(text)
}

// tooDeep returns the line on which text nests past maxDepth, or zero.
func tooDeep(text string) (found int) {
	scan(text, func(_, line, depth int) {
		if depth > maxDepth && found == 0 {
			found = line
		}
	})
	return found
}

// statements splits valid TOML.
func statements(text string) []statement {
	var all []statement
	text += "\n"
	start, first := 0, 1
	scan(text, func(offset, line, depth int) {
		if text[offset] != '\n' || depth > 0 {
			return
		}
		source := strings.TrimSpace(text[start:offset])
		if meta, err := toml.Decode(source, &struct{}{}); err == nil && len(meta.Keys()) > 0 {
			s := statement{header: source[0] == '[', repeated: strings.HasPrefix(source, "[["), first: first, last: line}
			for _, key := range meta.Keys() { // the others are inside its value
				if s.key == nil || len(key) < len(s.key) {
					s.key = key
				}
			}
			all = append(all, s)
		}
		start, first = offset+1, line+1
	})
	return all
}

func join(path, key string) string { return path + "\x00" + key }

// lineIndex maps the path of each value, with its place in any [[list]], to its line.
func lineIndex(all []statement) map[string]int {
	lines, lengths := map[string]int{}, map[string]int{}
	var current string
	for _, s := range all {
		path := current
		if s.header {
			path = ""
		}
		note := func() {
			if lines[path] == 0 {
				lines[path] = s.first
			}
		}
		for i, part := range s.key {
			path = join(path, part)
			note()
			if s.repeated && i == len(s.key)-1 {
				lengths[path]++
			}
			if n := lengths[path]; n > 0 {
				path = join(path, strconv.Itoa(n-1))
				note()
			}
		}
		if s.header {
			current = path
		}
	}
	return lines
}
