package edit

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"hearth/workspace/notebook"
	"hearth/workspace/wire"
)

// maxEdits bounds a MultiEdit, each of whose edits goes through the whole file.
const maxEdits = 200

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
	change := compare(doc.text, text)
	change.Created = created
	change.Stamp, err = doc.commit(path, args.Path, text, args.DryRun)
	return change, err
}

// Edit replaces text in a file, and changes no byte outside the match.
func Edit(path string, args wire.EditArgs) (wire.Change, error) {
	return MultiEdit(path, wire.MultiEditArgs{
		Target: wire.Target{Path: args.Path, Seen: args.Seen, DryRun: args.DryRun},
		Edits:  []wire.Replacement{{Old: args.Old, New: args.New, All: args.All}},
	})
}

// MultiEdit makes each edit in the result of the last, and saves all or none.
func MultiEdit(path string, args wire.MultiEditArgs) (wire.Change, error) {
	switch {
	case len(args.Edits) == 0:
		return wire.Change{}, errors.New("edits is empty; give at least one")
	case len(args.Edits) > maxEdits:
		return wire.Change{}, fmt.Errorf("edits is over the limit of %d; split it into several calls", maxEdits)
	}
	replaced := 0
	change, err := Transform(path, args.Target, func(text string) (string, error) {
		for i, e := range args.Edits {
			next, n, err := replace(text, e.Old, e.New, e.All)
			if err != nil {
				return "", failedEdit(i, len(args.Edits), err)
			}
			text, replaced = next, replaced+n
		}
		return text, nil
	})
	change.Replaced = replaced
	return change, err
}

func failedEdit(i, total int, err error) error {
	switch {
	case total == 1:
		return err
	case i == 0:
		return fmt.Errorf("edit 1 of %d failed, so none was made: %w", total, err)
	}
	return fmt.Errorf("edit %d of %d failed, so none was made. In the text as the earlier edits leave it, %w", i+1, total, err)
}

// Transform replaces a file's text by what f makes of it, in the file's own
// encoding. The text has its line ends as stored, and no byte order mark.
// An error of f's is returned after the file's name.
func Transform(path string, args wire.Target, f func(text string) (string, error)) (wire.Change, error) {
	return revise(path, args, func(text string, _ bool) (string, wire.Change, error) {
		after, err := f(text)
		if err != nil {
			return "", wire.Change{}, err
		}
		return after, compare(text, after), nil
	})
}

// revise is Transform for an f that describes its own change, and is told
// whether the file has changed since the caller read it.
func revise(path string, args wire.Target, f func(text string, stale bool) (string, wire.Change, error)) (wire.Change, error) {
	doc, err := loadDocument(path, args.Path)
	if err != nil {
		return wire.Change{}, err
	}
	text, change, err := f(doc.text, args.Seen != "" && args.Seen != doc.stamp)
	if err == nil && notebook.Named(path) {
		err = keepsNotebook(doc.text, text)
	}
	if err != nil {
		return wire.Change{}, fmt.Errorf("%s: %w", args.Path, err)
	}
	change.Stamp, err = doc.commit(path, args.Path, text, args.DryRun)
	if doc.stamp != args.Seen {
		change.Stamp = ""
	}
	return change, err
}

// commit saves text in place of doc's, and returns its stamp.
func (doc document) commit(path, name, text string, dryRun bool) (string, error) {
	raw, err := doc.encoding.Encode(text)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w; write it as an escape, or convert the file with iconv", name, err)
	case doc.info != nil && doc.info.Mode()&0o222 == 0: // saving replaces the file, which its mode would not prevent
		return "", fmt.Errorf("%s is read-only; if it is meant to change, make it writable with chmod first", name)
	case !dryRun:
		err = doc.save(path, name, raw)
	}
	return stamp(raw), err
}
