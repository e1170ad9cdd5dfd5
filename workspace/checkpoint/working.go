package checkpoint

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"

	"hearth/workspace/authors"
	"hearth/workspace/wire"
)

// A work is the first line of a file in working/. It names those whose changes to a workspace may not be in the
// journal yet, if a session is among them.
type work struct {
	Workspace string        `json:"workspace"`
	Authors   []wire.Author `json:"authors"`
}

// A workingFile is written twice at each of a session's steps. So it stays open, and is overwritten in place.
type workingFile struct {
	file    *os.File
	authors []wire.Author
}

func (w *workingFile) close() {
	if w.file != nil {
		_ = w.file.Close()
		w.file = nil
	}
}

// noteWork brings the working file into line with the scene. If it cannot, a crash leaves some changes with no author.
func (t *tracker) noteWork() {
	var at []wire.Author
	if t.scene.HasSession() {
		at = t.scene.Authors()
	}
	w := &t.working
	if w.file == nil {
		var err error
		if w.file, err = os.OpenFile(t.keyFile("working"), os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return
		}
	} else if slices.EqualFunc(at, w.authors, wire.Author.Equal) {
		return
	}
	if line, err := json.Marshal(work{t.name, at}); err == nil {
		_, _ = w.file.WriteAt(append(line, '\n'), 0)
		w.authors = at
	}
}

// recoverWork makes suspects of those who were at work when the last worker died.
func (s *Store) recoverWork() {
	s.preparing.Lock()
	err := s.own()
	s.preparing.Unlock()
	if err != nil {
		return // the next checkpoint reports it
	}
	files, _ := os.ReadDir(s.path("working"))
	for _, f := range files {
		raw, _ := os.ReadFile(s.path("working", f.Name()))
		line, _, _ := bytes.Cut(raw, []byte("\n"))
		var w work
		var t *tracker
		if json.Unmarshal(line, &w) == nil && len(w.Authors) > 0 && wire.CheckWorkspace(w.Workspace) == nil {
			t, _ = s.tracker(w.Workspace)
		}
		if t == nil {
			_ = os.Remove(s.path("working", f.Name()))
			continue
		}
		for _, author := range w.Authors {
			a := &authors.Activity{Author: author}
			a.End()
			t.scene.Add(a)
		}
		s.release(t)
	}
}
