package config

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
)

// The parser recurses on brackets, and copies a table's whole path for each key in it.
const (
	maxDepth    = 16
	maxKeyBytes = 512
)

// A statement is a header or an assignment, and where it is.
// The TOML parser does not tell where values are; this is how they are found,
// to be named in errors and to be changed without disturbing the rest.
type statement struct {
	key      []string // of an assignment, relative to the last header
	header   bool
	repeated bool   // a [[header]]
	line     int    // its first
	next     int    // the offset of the line after its last
	value    string // of an assignment, as written
	valueAt  int    // its offset
}

// scan calls visit with each byte of text that is not in a string or a
// comment, its line, and the depth of the brackets around it. A string is
// visited at its last byte.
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

// excess returns the first line on which text passes a bound, and which, or zero.
func excess(text string) (at int, problem string) {
	start, dots, assigned := 0, 0, false // start and dots are those of what may be a key
	scan(text, func(offset, line, depth int) {
		switch c := text[offset]; {
		case at > 0:
		case depth > maxDepth:
			at, problem = line, fmt.Sprintf("values are nested more than %d deep; close the open brackets", maxDepth)
		case c == '.':
			dots++
		case c == '\n' || c == ',' || c == '{':
			start, dots, assigned = offset, 0, assigned && depth > 0
		case c == '=' || c == ']' && !assigned:
			if dots >= maxDepth || offset-start > maxKeyBytes {
				at, problem = line, fmt.Sprintf("a key is over the limit of %d parts or %d bytes; shorten it", maxDepth, maxKeyBytes)
			}
			assigned = assigned || c == '='
		}
	})
	return at, problem
}

// statements splits valid TOML.
func statements(text string) []statement {
	var all []statement
	text += "\n"
	start, first, equals := 0, 1, 0
	scan(text, func(offset, line, depth int) {
		if text[offset] == '=' && depth == 0 {
			equals = offset
		}
		if text[offset] != '\n' || depth > 0 {
			return
		}
		source := strings.TrimSpace(text[start:offset])
		if key := keyOf(source); key != nil {
			s := statement{key: key, header: source[0] == '[', repeated: strings.HasPrefix(source, "[["), line: first, next: offset + 1}
			if !s.header {
				value := strings.TrimLeft(text[equals+1:offset], " \t")
				s.value, s.valueAt = trimComments(value), offset-len(value)
			}
			all = append(all, s)
		}
		start, first = offset+1, line+1
	})
	return all
}

// keyOf returns the key of one header or assignment, or nil if source is neither.
func keyOf(source string) (shortest []string) {
	meta, _ := toml.Decode(source, &struct{}{}) // what does not parse has no keys
	for _, key := range meta.Keys() {           // the others are inside its value
		if shortest == nil || len(key) < len(shortest) {
			shortest = key
		}
	}
	return shortest
}

// trimComments returns text without the comments and white space at its end.
func trimComments(text string) string {
	end := 0
	scan(text, func(offset, _, _ int) {
		if text[offset] > ' ' {
			end = offset + 1
		}
	})
	return text[:end]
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
				lines[path] = s.line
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
		indexParts(lines, path, s.value, s.line)
	}
	return lines
}

var leadingComments = regexp.MustCompile(`^(\s|#.*)*`)

// indexParts adds to lines the parts of a list or inline table that starts on
// line first, if it goes on to others.
func indexParts(lines map[string]int, path, value string, first int) {
	if !strings.Contains(value, "\n") {
		return
	}
	start, index, isList := 0, 0, false
	scan(value, func(offset, line, depth int) {
		switch c := value[offset]; {
		case depth == 1 && (c == '[' || c == '{'):
			start, isList = offset+1, c == '['
		case depth == 1 && c == ',', depth == 0 && (c == ']' || c == '}'):
			part := leadingComments.ReplaceAllString(value[start:offset], "")
			inner, at := path, first+line-1-strings.Count(part, "\n")
			key := []string{strconv.Itoa(index)}
			if !isList {
				key = keyOf(part)
			}
			for _, name := range key {
				inner = join(inner, name)
				lines[inner] = cmp.Or(lines[inner], at)
			}
			indexParts(lines, inner, part, at)
			start, index = offset+1, index+1
		}
	})
}
