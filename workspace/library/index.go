package library

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hearth/workspace/charset/declared"
	"hearth/workspace/edit"
	"hearth/workspace/instruct"
	"hearth/workspace/wire"
)

// The index is for people and for other agents. Hearth itself goes by the facts' files.
const (
	indexName     = "MEMORY.md"
	maxIndexBytes = 4 << 20
)

// indexLine captures a line's link, with the title that a person may have chosen, and where that leads.
var indexLine = regexp.MustCompile(`^(\s*[-*] \[[^\]]*\]\((?:\./)?([^)]+)\))(?:\s+[—–-] .*)?\s*$`)

// reindex brings a shelf's index into step, now that the file at changed has been written or removed.
func (l *Library) reindex(p instruct.Places, sh shelf, changed string) error {
	facts := map[string]wire.Entry{}
	for _, f := range l.scanLocked(p).on(sh) {
		facts[strings.TrimPrefix(f.path, sh.dir+"/")] = f.Entry
	}
	err := sh.editIndex(p, func(text string) string { return reindexed(text, facts, strings.TrimPrefix(changed, sh.dir+"/")) })
	if err != nil {
		return fmt.Errorf("%s is changed, but its index is not: %w", p.Name(changed), err)
	}
	return nil
}

// editIndex keeps the file's encoding and its line ends.
func (sh shelf) editIndex(p instruct.Places, change func(string) string) (err error) {
	path := filepath.Join(sh.dir, indexName)
	shown := p.Name(path)
	if existing := instruct.Find(sh.dir, indexName); len(existing) > 0 {
		if path, err = within(sh.root, existing[0], shown); err != nil {
			return err
		}
	}
	raw, err := edit.Load(path, shown, maxIndexBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	old, encoding := new(declared.Finder).Decode(path, raw)
	text := change(strings.ReplaceAll(old, "\r\n", "\n"))
	if strings.Contains(old, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if text == old {
		return nil
	}
	if raw, err = encoding.Encode(text); err != nil {
		return fmt.Errorf("%s: %w; convert it to UTF-8, and declare that in .editorconfig", shown, err)
	}
	if err := edit.Save(path, raw, 0o666); err != nil {
		return edit.Explain(shown, err)
	}
	return nil
}

// reindexed rewrites or drops the line of the file that changed, and adds one for
// each fact that has none. Every other line stays as it is.
func reindexed(text string, facts map[string]wire.Entry, changed string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if m := indexLine.FindStringSubmatch(line); m != nil && m[2] == changed {
			fact, exists := facts[changed]
			if !exists {
				continue
			}
			line = m[1] + " — " + fact.Description
		}
		out.WriteString(line + "\n")
	}
	var added []string
	for file, fact := range facts {
		if !strings.Contains(text, "("+file+")") && !strings.Contains(text, "(./"+file+")") {
			added = append(added, fmt.Sprintf("- [%s](%s) — %s\n", fact.Name, file, fact.Description))
		}
	}
	slices.Sort(added)
	return out.String() + strings.Join(added, "")
}
