package prompt

import (
	"cmp"
	"slices"

	"hearth/engine/event"
	"hearth/engine/provider"
)

// Knowledge is what the model has been told of the world outside its conversation.
type Knowledge struct {
	told    event.Told
	stamps  map[string]string // of files, as last read or written
	visited []string          // folders worked in since the last request
	images  []provider.Image  // that results have brought since the last message
	seen    int               // images, in all
}

func (k *Knowledge) learn(data event.Data) {
	switch d := data.(type) {
	case event.Prefix:
		k.told, k.stamps = d.Told, map[string]string{}
	case event.Message:
		k.images = nil
		k.told.Date, k.told.Mode = cmp.Or(d.Told.Date, k.told.Date), cmp.Or(d.Told.Mode, k.told.Mode)
		for _, file := range d.Told.Instructions {
			k.told.Instructions = slices.DeleteFunc(slices.Clone(k.told.Instructions), samePath(file))
			if file.Text != "" {
				k.told.Instructions = append(k.told.Instructions, file)
			}
		}
	case event.Request:
		k.visited = nil
	case event.ToolResult:
		if d.Stamp != "" {
			k.stamps[d.Path] = d.Stamp
		}
		k.images, k.seen = append(k.images, d.Images...), k.seen+len(d.Images)
		if d.Dir != "" {
			k.visited = append(k.visited, d.Dir)
		}
	}
}

func samePath(file event.Instructions) func(event.Instructions) bool {
	return func(other event.Instructions) bool { return other.Path == file.Path }
}

// Stamp identifies a file's content as the model last saw it. It is empty if it never has.
func (k *Knowledge) Stamp(path string) string { return k.stamps[path] }

// Images counts those in the conversation.
func (k *Knowledge) Images() int { return k.seen }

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
