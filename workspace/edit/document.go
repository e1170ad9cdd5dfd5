package edit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"hearth/workspace/charset"
	"hearth/workspace/charset/declared"
	"hearth/workspace/wire"
)

// A document is a text file, loaded whole.
type document struct {
	text     string // with its strays; see package charset
	encoding charset.Encoding
	// doubt, if set, says why the encoding may be the wrong one. Only ASCII can then be written.
	doubt string
	// declarationFault says why the encoding that the project declares could not be used.
	declarationFault string
	stamp            string
	raw              []byte
	info             fs.FileInfo // from before it was read; nil if there is no file
}

// chooseEncoding returns the encoding that a file has unless it starts with a byte
// order mark. A fault says why the one that is declared for it could not be used.
func chooseEncoding(path string, choice wire.EncodingChoice) (e charset.Encoding, fault string, err error) {
	if name := cmp.Or(choice.Named, choice.Earlier); name != "" {
		e, err = charset.Named(name)
		return e, "", err
	}
	if e, err = new(declared.Finder).Encoding(path); err != nil {
		fault = err.Error()
	}
	return e, fault, nil
}

func loadDocument(path string, target wire.Target) (document, error) {
	info, err := os.Stat(path)
	if err != nil {
		return document{}, Explain(target.Path, err)
	}
	raw, err := Load(path, target.Path, MaxSize)
	if errors.As(err, new(SizeError)) {
		return document{}, fmt.Errorf("%w; change it with a command such as sed", err)
	}
	if err != nil {
		return document{}, err
	}
	doc, err := decodeDocument(path, target, raw)
	doc.info = info
	return doc, err
}

// decodeDocument returns the document of a file that holds raw. That is nil for one that does not exist yet.
func decodeDocument(path string, target wire.Target, raw []byte) (document, error) {
	chosen, fault, err := chooseEncoding(path, target.Encoding)
	if err != nil {
		return document{}, err
	}
	if target.Encoding == (wire.EncodingChoice{}) && chosen.Contradicts(raw) {
		fault = fmt.Sprintf("it is declared to be %s, but is valid UTF-8", chosen)
		chosen = charset.Encoding{}
	}
	if chosen.Binary(raw) {
		return document{}, binaryFile(target.Path)
	}
	doc := document{raw: raw}
	if doc.text, doc.encoding, err = chosen.Decode(raw); err != nil {
		return document{}, fmt.Errorf("%s: %w", target.Path, err)
	}
	doc.stamp = stamp(raw, doc.text, doc.encoding)
	named, earlier := target.Encoding.Named != "", target.Encoding.Earlier != ""
	switch {
	case named && !chosen.Agrees(doc.encoding):
		return document{}, fmt.Errorf("%s starts with the byte order mark of %s, so it is not %s; leave encoding out",
			target.Path, doc.encoding, chosen)
	case named || doc.encoding.HasBOM():
	case fault != "":
		doc.doubt, doc.declarationFault = fault, fault
	case !earlier && !utf8.ValidString(doc.text):
		doc.doubt = "it has bytes that are not " + doc.encoding.String()
	case earlier && target.Seen != doc.stamp && doc.text != string(raw) && utf8.Valid(raw) && !charset.Binary(raw):
		doc.doubt = "it has changed since you read it, and may have been converted from " + doc.encoding.String()
	}
	return doc, nil
}

func binaryFile(name string) error {
	return fmt.Errorf("%s is a binary file; inspect it with a command such as file or xxd. "+
		"If it is UTF-16 without a byte order mark, name its encoding", name)
}

// stamp identifies what a reader of a file has seen. The same bytes are other text in another encoding.
func stamp(raw []byte, text string, e charset.Encoding) string {
	sum := sha256.New()
	sum.Write(raw)
	if !e.HasBOM() && text != string(raw) {
		sum.Write([]byte(e.String()))
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

// nameEncoding is the fix for an edit that is refused because the file's encoding is in doubt.
const nameEncoding = "read it with read_file's encoding set, such as shift_jis, euc-kr, gb18030, windows-1252 or " +
	"utf-8, until it reads sensibly; that encoding then holds for your edits"

// onlyASCIIError refuses to write other characters to a file whose encoding is in doubt.
func (doc document) onlyASCIIError() error {
	return fmt.Errorf("%s, so only ASCII can be written to it; %s", doc.doubt, nameEncoding)
}

// checkAdditions refuses a new text that would damage the file without anyone meaning to.
func (doc document) checkAdditions(after string) error {
	if doc.doubt != "" && addsNonASCII(doc.text, after) {
		return doc.onlyASCIIError()
	}
	return checkEscapes(charset.Strays(doc.text), doc.text, after)
}

func addsNonASCII(before, after string) bool {
	var spare [256]int
	for i := range len(before) {
		spare[before[i]]++
	}
	for i := range len(after) {
		spare[after[i]]--
		if after[i] >= utf8.RuneSelf && spare[after[i]] < 0 {
			return true
		}
	}
	return false
}

// checkEscapes refuses a text that has gained the escape of one of these strays. The model has
// most likely copied it from what it was shown, and would replace a byte by four characters.
func checkEscapes(strays []byte, before, after string) error {
	if len(strays) == 0 {
		return nil
	}
	had, has := countEscapes(before), countEscapes(after)
	for _, b := range strays {
		if has[b] > had[b] {
			return fmt.Errorf("%s is how a byte of this file was shown, and is not its text. Leave the escapes out, "+
				"and change the text between them with edit_file; or %s", charset.Escape(b), nameEncoding)
		}
	}
	return nil
}

// countEscapes counts, for each byte, how often its escape stands in a text, in either letter case.
func countEscapes(text string) (counts [256]int) {
	for found := true; found; {
		_, text, found = strings.Cut(text, `\x`)
		if value, err := hex.DecodeString(text[:min(len(text), 2)]); err == nil && len(value) == 1 {
			counts[value[0]]++
		}
	}
	return counts
}

// mayBeMidCharacter reports whether the ASCII byte at an offset could be the end of a character of
// Shift-JIS, GBK, Big5 or the like, in a text that was taken as UTF-8 for want of another encoding.
func mayBeMidCharacter(text string, at int) bool {
	high := func(i int) bool { return i >= 0 && i < len(text) && text[i] >= utf8.RuneSelf }
	digit := func(i int) bool { return i >= 0 && i < len(text) && '0' <= text[i] && text[i] <= '9' }
	if digit(at) { // the second or the fourth byte of one of GB18030's
		return high(at-1) && (high(at+1) && digit(at+2) || digit(at-2) && high(at-3))
	}
	return high(at-1) && !high(at) && text[at] >= '@'
}

// commit saves text in place of doc's, and completes the description of that change.
func (doc document) commit(path string, target wire.Target, text string, change wire.Change) (wire.Change, error) {
	raw, err := doc.encoding.Encode(text)
	if err != nil {
		return wire.Change{}, fmt.Errorf("%s: %w; use another character or the language's escape for it, "+
			"or convert the file with iconv and name its new encoding", target.Path, err)
	}
	if doc.info != nil && doc.info.Mode()&0o222 == 0 { // saving replaces the file, which its mode would not prevent
		return wire.Change{}, fmt.Errorf("%s is read-only; if it is meant to change, make it writable with chmod first",
			target.Path)
	}
	change.Stamp = stamp(raw, text, doc.encoding)
	if target.DryRun || target.Approved != "" {
		change.Digest = digest(doc.text, text, doc.encoding.String())
	}
	switch {
	case target.DryRun:
		return change, nil
	case target.Approved != "" && target.Approved != change.Digest:
		return wire.Change{}, notAsApproved(target.Path)
	}
	return change, doc.save(path, target.Path, raw)
}

func notAsApproved(name string) error {
	return fmt.Errorf("%s changed just now, so this would not be the change that the user approved, and nothing "+
		"was done; look at it again, and repeat the call if it is still right", name)
}
