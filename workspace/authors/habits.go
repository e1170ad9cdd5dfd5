package authors

import (
	"path/filepath"

	"hearth/workspace/wire"
)

// maxRemembered bounds the paths in one activity's habits.
const maxRemembered = 10_000

// habits count what an activity is known to have done.
type habits struct {
	changed map[string]int // by path
	created map[string]int // by the folder
}

func (h *habits) remember(c Change) {
	if h.changed == nil {
		h.changed, h.created = map[string]int{}, map[string]int{}
	}
	if len(h.changed) == maxRemembered && h.changed[c.Path] == 0 {
		return
	}
	h.changed[c.Path]++
	if c.Created {
		h.created[filepath.Dir(c.Path)]++
	}
}

// keepsChanging reports whether the suspect is a job that has changed a file before, as it would a log.
func (s *suspect) keepsChanging(path string) bool {
	return s.Author.Kind == wire.ByJob && s.changed[path] > 0
}

// keepsFilling reports whether the suspect is a job that makes one file after another in a folder.
func (s *suspect) keepsFilling(dir string) bool {
	return s.Author.Kind == wire.ByJob && s.created[dir] > 1
}
