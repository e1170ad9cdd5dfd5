// Package charset reads text as people save it: UTF-8 with or without a byte
// order mark, UTF-16, GB18030 and Windows-1252.
//
// Decoding is lossless. An encoding is chosen only if encoding the text again
// gives back the same bytes, so a caller can change part of the text and be
// sure that the rest of the file stays as it was.
package charset

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// An Encoding says how a file's text is stored. The zero value is plain UTF-8.
type Encoding struct {
	name  string
	bom   string
	codec encoding.Encoding // nil when the bytes are the text
}

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)

	marked = []Encoding{
		{"UTF-8 with BOM", "\xef\xbb\xbf", nil},
		{"UTF-16LE", "\xff\xfe", utf16LE},
		{"UTF-16BE", "\xfe\xff", utf16BE},
	}
)

// sniffLength is how much of a file decides whether it is text.
const sniffLength = 8000

func (e Encoding) String() string {
	if e.name == "" {
		return "UTF-8"
	}
	return e.name
}

// Encode returns text as a file in this encoding holds it.
func (e Encoding) Encode(text string) ([]byte, error) {
	if e.codec != nil {
		var err error
		if text, err = e.codec.NewEncoder().String(text); err != nil {
			return nil, fmt.Errorf("the text has a character that %s cannot hold", e)
		}
	}
	return []byte(e.bom + text), nil
}

// Decode returns the text in raw and its encoding. Bytes that no encoding
// explains stay in the text as they are, so it may not be valid UTF-8.
func Decode(raw []byte) (string, Encoding) {
	for _, e := range candidates(raw) {
		body := raw[len(e.bom):]
		if e.codec == nil {
			return string(body), e
		}
		text, err := e.codec.NewDecoder().Bytes(body)
		if err != nil {
			continue
		}
		if back, err := e.Encode(string(text)); err == nil && bytes.Equal(back, raw) {
			return string(text), e
		}
	}
	return string(raw), Encoding{}
}

// Text returns raw as valid UTF-8 whose lines end in "\n". It is for files
// that are only read.
func Text(raw []byte) string {
	text, _ := Decode(raw)
	return lineEnds.Replace(strings.ToValidUTF8(text, "\uFFFD"))
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Binary reports whether a file that starts with head is not text.
func Binary(head []byte) bool {
	head = head[:min(len(head), sniffLength)]
	if bytes.IndexByte(head, 0) < 0 {
		return false
	}
	e, ok := wide(head)
	if !ok {
		return true
	}
	text, err := e.codec.NewDecoder().Bytes(head)
	return err != nil || bytes.ContainsFunc(text, func(r rune) bool { return r < '\t' })
}

// candidates lists the encodings that raw may be in, the likeliest first.
func candidates(raw []byte) []Encoding {
	if e, ok := wide(raw[:min(len(raw), sniffLength)]); ok {
		return []Encoding{e}
	}
	if bytes.HasPrefix(raw, []byte(marked[0].bom)) {
		return marked[:1]
	}
	if utf8.Valid(raw) || mostlyUTF8(raw) {
		return nil
	}
	western := Encoding{"Windows-1252", "", charmap.Windows1252}
	if mostlyPairs(raw) {
		return []Encoding{{"GB18030", "", simplifiedchinese.GB18030}, western}
	}
	return []Encoding{western}
}

// wide recognises UTF-16 by its mark, or by the zero in every other byte that
// Latin text has.
func wide(head []byte) (Encoding, bool) {
	for _, e := range marked[1:] {
		if bytes.HasPrefix(head, []byte(e.bom)) {
			return e, true
		}
	}
	if bytes.IndexByte(head, 0) < 0 {
		return Encoding{}, false
	}
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch most := len(head) / 4; {
	case zeros[1] > most && zeros[0]*10 < zeros[1]:
		return Encoding{"UTF-16LE", "", utf16LE}, true
	case zeros[0] > most && zeros[1]*10 < zeros[0]:
		return Encoding{"UTF-16BE", "", utf16BE}, true
	}
	return Encoding{}, false
}

// mostlyUTF8 tells UTF-8 with a few stray bytes from another encoding.
func mostlyUTF8(raw []byte) bool {
	var good, bad int
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		switch {
		case size > 1:
			good += size
		case r == utf8.RuneError:
			bad++
		}
		raw = raw[size:]
	}
	return good > 2*bad
}

// mostlyPairs tells Chinese text, whose high bytes come together, from
// European text, where an accented letter stands among ASCII ones.
func mostlyPairs(raw []byte) bool {
	var alone, paired int
	for i, b := range raw {
		switch {
		case b < utf8.RuneSelf:
		case i > 0 && raw[i-1] >= utf8.RuneSelf, i+1 < len(raw) && raw[i+1] >= utf8.RuneSelf:
			paired++
		default:
			alone++
		}
	}
	return paired > 3*alone
}
