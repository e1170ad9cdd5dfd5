package edit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"hearth/workspace/wire"
)

// maxDiffBytes bounds the diff that a person is shown.
const maxDiffBytes = 256 << 10

// Write creates a file or replaces its text, keeping its encoding and line
// ends. It refuses to replace content that the caller has not seen.
func Write(path string, args wire.WriteArgs) (wire.Change, error) {
	doc, err := loadDocument(path, args.Path)
	created := errors.Is(err, fs.ErrNotExist)
	switch {
	case created:
	case err != nil:
		return wire.Change{}, err
	case doc.text == "" || doc.stamp == args.Seen:
	case args.Seen == "":
		return wire.Change{}, fmt.Errorf("%s exists and you have not read it; read it first, or use edit_file", args.Path)
	default:
		return wire.Change{}, fmt.Errorf("%s changed since you read it; read it again so that the change is not lost", args.Path)
	}
	text := args.Content
	if crlf := strings.Count(doc.text, "\r\n"); 2*crlf > strings.Count(doc.text, "\n") {
		text = withLineEnd(text, "\r\n")
	}
	change, err := commit(path, args.Path, doc, text, args.DryRun)
	change.Created = created
	return change, err
}

// Edit replaces text in a file, and changes no byte outside the match.
func Edit(path string, args wire.EditArgs) (wire.Change, error) {
	var n int
	change, err := Transform(path, wire.Target{Path: args.Path, Seen: args.Seen, DryRun: args.DryRun}, func(text string) (_ string, err error) {
		text, n, err = replace(text, args.Old, args.New, args.All)
		return text, err
	})
	change.Replaced = n
	return change, err
}

// Transform replaces a file's text by what f makes of it, in the file's own
// encoding. The text has its line ends as stored, and no byte order mark.
// An error of f's is returned after the file's name.
func Transform(path string, args wire.Target, f func(text string) (string, error)) (wire.Change, error) {
	doc, err := loadDocument(path, args.Path)
	if err != nil {
		return wire.Change{}, err
	}
	text, err := f(doc.text)
	if err != nil {
		return wire.Change{}, fmt.Errorf("%s: %w", args.Path, err)
	}
	change, err := commit(path, args.Path, doc, text, args.DryRun)
	if doc.stamp != args.Seen {
		change.Stamp = ""
	}
	return change, err
}

func commit(path, name string, doc document, text string, dryRun bool) (wire.Change, error) {
	raw, err := doc.encoding.Encode(text)
	if err != nil {
		return wire.Change{}, fmt.Errorf("%s: %w; write it as an escape, or convert the file with iconv", name, err)
	}
	// Saving replaces the file, which its mode would not prevent.
	if info, err := os.Stat(path); err == nil && info.Mode()&0o222 == 0 {
		return wire.Change{}, fmt.Errorf("%s is read-only; if it is meant to change, make it writable with chmod first", name)
	}
	if !dryRun {
		if err := Save(path, raw, 0o666); err != nil {
			return wire.Change{}, fmt.Errorf("%w; the file is as it was", Explain(name, err))
		}
	}
	return wire.Change{Diff: Diff(doc.text, text), Stamp: stamp(raw)}, nil
}

// Diff returns the hunks of a unified diff between two texts.
func Diff(before, after string) string {
	readable := func(text string) []byte { return []byte(strings.ToValidUTF8(withLineEnd(text, "\n"), "\uFFFD")) }
	_, hunks, _ := strings.Cut(string(diff.Diff("a", readable(before), "b", readable(after))), "+++ b\n")
	if len(hunks) > maxDiffBytes {
		end := strings.LastIndexByte(hunks[:maxDiffBytes], '\n') + 1
		return fmt.Sprintf("%s[%d more lines: the diff is over %d KB]\n", hunks[:end], countLines(hunks[end:]), maxDiffBytes>>10)
	}
	return hunks
}
