package prompt

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	"hearth/engine/event"
	"hearth/engine/provider"
	"hearth/engine/tool"
)

// Knowledge is what the model has been told of the world outside its conversation.
type Knowledge struct {
	told      event.Told
	stamps    map[string]string    // of files, as last read or written
	encodings map[string]string    // of files, as last named in a call
	reads     map[string][]reading // those of each file that are still in the conversation, whole
	visited   []string             // folders worked in since the last request
	images    []provider.Image     // that results have brought since the last message
	shown     []int                // the ref of each image that is still in the conversation
	replied   int                  // the ref of the last reply
	refs      int                  // the last one given out
}

// A reading is a result that showed some lines of a file.
type reading struct {
	ref   int
	stamp string
	lines tool.Lines
	text  digest
}

// maxReadings bounds those that are remembered of one file.
const maxReadings = 64

func (k *Knowledge) learn(data event.Data) {
	if numbered(data) {
		k.refs++
	}
	switch d := data.(type) {
	case event.Prefix:
		k.told, k.stamps, k.reads = d.Told, map[string]string{}, map[string][]reading{}
		k.encodings = map[string]string{}
	case event.Rewrite:
		if k.lose(d.Cut); d.Prefix != nil {
			k.told = d.Prefix.Told
		}
	case event.Message:
		for range k.images {
			k.shown = append(k.shown, k.refs)
		}
		k.told, k.images = amended(k.told, d.Told), nil
	case event.Reply:
		k.replied = k.refs
	case event.Request:
		k.visited = nil
	case event.ToolResult:
		k.result(d)
	}
}

func (k *Knowledge) result(r event.ToolResult) {
	if r.Stamp != "" {
		k.stamps[r.Path] = r.Stamp
	}
	if r.Encoding != "" {
		k.encodings[r.Path] = r.Encoding
	}
	if r.MovedFrom != "" {
		k.moveEncodings(r.MovedFrom, r.Path)
	}
	if r.Lines != nil {
		earlier := k.reads[r.Path]
		k.reads[r.Path] = append(earlier[max(len(earlier)+1-maxReadings, 0):], reading{k.refs, r.Stamp, *r.Lines, sha256.Sum256([]byte(r.Text))})
	}
	k.images = append(k.images, r.Images...)
	if r.Dir != "" {
		k.visited = append(k.visited, r.Dir)
	}
}

// moveEncodings follows a file, or all the files of a folder, to a new name.
func (k *Knowledge) moveEncodings(from, to string) {
	within := func(path, top string) bool { return path == top || strings.HasPrefix(path, top+"/") }
	moved := map[string]string{}
	for path, encoding := range k.encodings {
		switch {
		case within(path, from):
			moved[to+path[len(from):]] = encoding
		case !within(path, to): // what was named there is gone, since a move replaces nothing
			moved[path] = encoding
		}
	}
	k.encodings = moved
}

func (k *Knowledge) lose(cut event.Cut) {
	k.shown = slices.DeleteFunc(k.shown, func(ref int) bool { return !cut.Spares(ref) })
	for path, readings := range k.reads {
		if k.reads[path] = slices.DeleteFunc(readings, func(r reading) bool { return !cut.Spares(r.ref) }); len(k.reads[path]) == 0 {
			delete(k.reads, path)
		}
	}
}

// amended returns the facts that a model has after it is told some news.
func amended(told, news event.Told) event.Told {
	told.Date, told.Mode = cmp.Or(news.Date, told.Date), cmp.Or(news.Mode, told.Mode)
	if len(news.Masks) > 0 {
		told.Masks = news.Masks
	}
	told.Listed = relisted(told.Listed, news.Listed)
	for _, file := range news.Instructions {
		told.Instructions = slices.DeleteFunc(slices.Clone(told.Instructions), samePath(file))
		if file.Text != "" {
			told.Instructions = append(told.Instructions, file)
		}
	}
	return told
}

func samePath(file event.Instructions) func(event.Instructions) bool {
	return func(other event.Instructions) bool { return other.Path == file.Path }
}

// Listed returns what the model knows by name.
func (k *Knowledge) Listed() []event.Listed { return slices.Clone(k.told.Listed) }

// Stamp identifies a file's content as the model last saw it. It is empty if it never has.
func (k *Knowledge) Stamp(path string) string { return k.stamps[path] }

// Encoding returns the one that the model last named for a file, or "".
func (k *Knowledge) Encoding(path string) string { return k.encodings[path] }

// Shown returns the ref of a result in the conversation that already shows all
// the lines of r, as they are now, or zero.
func (k *Knowledge) Shown(r tool.Result) int {
	if r.Lines == nil || len(r.Text) <= pruneFrom {
		return 0
	}
	text := sha256.Sum256([]byte(r.Text))
	for _, earlier := range slices.Backward(k.reads[r.Path]) {
		// A part of an earlier reading may leave out how to go on, which the model then knows.
		within := r.Stamp != "" && earlier.stamp == r.Stamp && earlier.lines.First <= r.Lines.First && r.Lines.Last <= earlier.lines.Last
		if within || earlier.text == text {
			return earlier.ref
		}
	}
	return 0
}

// Images counts those in the conversation.
func (k *Knowledge) Images() int { return len(k.shown) + len(k.images) }

// FirstImage reports whether the conversation's only images have come since the last reply.
func (k *Knowledge) FirstImage() bool { return len(k.shown) > 0 && k.shown[0] > k.replied }

// Dirs returns the subfolders whose instruction files matter now: those just
// worked in, and those whose files the model has.
func (k *Knowledge) Dirs() []string {
	dirs := slices.Clone(k.visited)
	for _, file := range k.told.Instructions {
		if file.Dir != "" {
			dirs = append(dirs, file.Dir)
		}
	}
	return dirs
}
