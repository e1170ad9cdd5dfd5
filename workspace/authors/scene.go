package authors

import (
	"slices"
	"sync"
	"time"

	"hearth/workspace/proc"
	"hearth/workspace/wire"
)

// maxEnded bounds the ended activities that a scene holds while nobody looks at its files.
const maxEnded = 256

// A Scene holds the activities that may have changed one workspace since its files were last looked at. Only one
// [Look] at it may be open at a time. The rest is safe for concurrent use.
type Scene struct {
	dir string

	mu       sync.Mutex // guards the slice; the fields of its elements belong to the open Look
	suspects []*suspect
}

type suspect struct {
	*Activity
	added time.Time
	// before is its effort at the last look that measured it.
	before proc.Effort
	// seen means that it began before the last look.
	seen bool
	habits
}

// NewScene returns the scene of the workspace at dir.
func NewScene(dir string) *Scene { return &Scene{dir: dir} }

// Add makes an activity a suspect, until the first look that starts after its end.
func (s *Scene) Add(a *Activity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.suspects, func(other *suspect) bool { return other.Activity == a }) {
		return
	}
	s.suspects = append(s.suspects, &suspect{Activity: a, added: time.Now(), before: proc.Effort{Known: true}})
	if len(s.suspects) > maxEnded && len(s.suspects)%maxEnded == 1 {
		s.condense()
	}
}

// condense joins the activities that have ended into one for each author, and one more for their claims.
// Those matter only while they must be told from a session's changes.
func (s *Scene) condense() {
	var kept, joined []*suspect
	contested := slices.ContainsFunc(s.suspects, func(s *suspect) bool { return s.bySession() })
	for _, old := range s.suspects {
		if !old.Ended() {
			kept = append(kept, old)
			continue
		}
		exact := old.Exact && contested
		i := slices.IndexFunc(joined, func(s *suspect) bool { return s.Author.Equal(old.Author) && s.Exact == exact })
		if i < 0 {
			a := &Activity{Author: old.Author, Exact: exact, ended: true}
			i, joined = len(joined), append(joined, &suspect{Activity: a, added: old.added, seen: true})
		}
		if exact {
			joined[i].Claim(old.Claims()...)
		}
	}
	s.suspects = slices.Concat(joined, kept)
}

func appendAuthor(authors []wire.Author, author wire.Author) []wire.Author {
	if slices.ContainsFunc(authors, author.Equal) {
		return authors
	}
	return append(authors, author)
}

func (s *Scene) list() []*suspect {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.suspects)
}

// Authors returns the authors of the suspects, each once.
func (s *Scene) Authors() (authors []wire.Author) {
	for _, suspect := range s.list() {
		authors = appendAuthor(authors, suspect.Author)
	}
	return authors
}

// HasSession reports whether a session is among the suspects.
func (s *Scene) HasSession() bool {
	return slices.ContainsFunc(s.list(), func(s *suspect) bool { return s.bySession() })
}

// Activities returns the suspects.
func (s *Scene) Activities() (all []*Activity) {
	for _, suspect := range s.list() {
		all = append(all, suspect.Activity)
	}
	return all
}

// A Look is one look at a workspace's files.
type Look struct {
	scene   *Scene
	present []*suspect
	ended   map[*suspect]bool
	efforts map[*suspect]proc.Effort
}

// Look must be called before the files are read. Joining is the activity that will be added afterwards, if any.
func (s *Scene) Look(joining *Activity) *Look {
	l := &Look{scene: s, present: s.list(), ended: map[*suspect]bool{}, efforts: map[*suspect]proc.Effort{}}
	var running []*suspect
	for _, suspect := range l.present {
		if suspect.Ended() {
			l.ended[suspect] = true
		} else if !suspect.Exact {
			running = append(running, suspect)
		}
	}
	// Measuring takes time, and is of use only if the next look has to choose between commands.
	if len(running) > 1 || joining != nil && !joining.Exact {
		for _, suspect := range running {
			l.efforts[suspect] = suspect.effort()
		}
	}
	return l
}

// Earliest returns when the first of the sessions' activities began, or else t if that is earlier.
func (l *Look) Earliest(t time.Time) time.Time {
	for _, suspect := range l.present {
		if suspect.bySession() && suspect.added.Before(t) {
			t = suspect.added
		}
	}
	return t
}

// StillWriting returns the author of a running activity that has already changed a path, if there is one.
// It is safe for concurrent use until Judge is called.
func (l *Look) StillWriting(path string) (wire.Author, bool) {
	for _, suspect := range l.present {
		if suspect.changed[path] > 0 && !l.ended[suspect] {
			return suspect.Author, true
		}
	}
	return wire.Author{}, false
}

// Done says that every change up to the start of the look has been given its author.
func (l *Look) Done() {
	for _, suspect := range l.present {
		suspect.seen = true
		if effort := l.efforts[suspect]; effort.Known {
			suspect.before = effort
		}
	}
	l.scene.mu.Lock()
	defer l.scene.mu.Unlock()
	l.scene.suspects = slices.DeleteFunc(l.scene.suspects, func(s *suspect) bool { return l.ended[s] })
}
