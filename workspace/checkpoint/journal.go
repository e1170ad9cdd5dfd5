package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"hearth/workspace/wire"
)

// A record is one line of the journal, as JSON. It never changes once it has been appended.
type record struct {
	Kind      recordKind `json:"kind"`
	Time      time.Time  `json:"time"`
	Workspace string     `json:"workspace,omitempty"`

	// Tree is that of a checkpoint or a state. Folder and Store are the identities that the workspace's folder
	// and the store's had then.
	Tree   hash     `json:"tree,omitzero"`
	Folder identity `json:"folder,omitzero"`
	Store  identity `json:"store,omitzero"`

	// These are a checkpoint's. Span is the ID of the span that it opens.
	ID        string     `json:"id,omitempty"`
	Cause     wire.Cause `json:"cause,omitempty"`
	Session   string     `json:"session,omitempty"`
	Span      string     `json:"span,omitempty"`
	KeptUntil time.Time  `json:"kept_until,omitzero"`

	// List is the object that holds some changes. By has all who may have made them; with none, nobody knows.
	List hash          `json:"list,omitzero"`
	By   []wire.Author `json:"by,omitempty"`

	// Dropped means that the collector has let its objects go. The record stays, so that a rewind can say so.
	Dropped bool `json:"dropped,omitempty"`
}

type recordKind string

const (
	checkpointRecord recordKind = "checkpoint"
	changesRecord    recordKind = "changes"
	// A stateRecord has a tree for the next worker to start from, where the changes alone would not lead to it.
	stateRecord recordKind = "state"
	// A removalRecord says that the workspace is gone. One that has its name afterwards is another.
	removalRecord recordKind = "removal"
)

func (r *record) bySession() bool {
	return slices.ContainsFunc(r.By, func(a wire.Author) bool { return a.Kind == wire.BySession })
}

func (r *record) checkpoint() wire.Checkpoint {
	return wire.Checkpoint{
		ID: r.ID, Tree: r.Tree.String(), Time: r.Time, Cause: r.Cause,
		Session: r.Session, Workspace: r.Workspace, KeptUntil: r.KeptUntil,
	}
}

func (r *record) top() entry { return entry{kind: folder, hash: r.Tree} }

// A journal is the history of all of a user's workspaces, in order. It is safe for concurrent use.
type journal struct {
	path string

	mu      sync.Mutex
	file    *os.File // nil until it is read
	records []*record
}

// open reads the journal, unless it is the file that has been read already. It reports whether it had to.
func (j *journal) open() (read bool, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file != nil {
		opened, _ := j.file.Stat()
		if named, _ := os.Stat(j.path); os.SameFile(opened, named) {
			return false, nil
		}
	}
	raw, err := os.ReadFile(j.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	var records []*record
	for line := range bytes.Lines(raw) {
		if r := new(record); json.Unmarshal(line, r) == nil { // a crash or a full disk may have cut one short
			records = append(records, r)
		}
	}
	return true, j.reopen(records)
}

func (j *journal) reopen(records []*record) error {
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if j.file != nil {
		_ = j.file.Close()
	}
	j.file, j.records = file, records
	return nil
}

// all returns the records so far. Later appends do not touch the slice.
func (j *journal) all() []*record {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clip(j.records)
}

func (j *journal) append(records ...*record) error {
	encoded, err := encodeRecords(records)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, err := j.file.Write(encoded); err != nil {
		return err
	}
	j.records = append(j.records, records...)
	return nil
}

// encodeRecords starts each line with its newline, which ends any line that was cut short.
func encodeRecords(records []*record) (encoded []byte, _ error) {
	for _, r := range records {
		line, err := json.Marshal(r)
		if err != nil {
			return nil, err
		}
		encoded = append(append(encoded, '\n'), line...)
	}
	return encoded, nil
}

// rewrite replaces the records by what edit makes of them. Edit must not change its argument.
func (j *journal) rewrite(save func(file string, content []byte) error, edit func([]*record) []*record) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	records := edit(slices.Clip(j.records))
	if slices.Equal(records, j.records) {
		return nil
	}
	encoded, err := encodeRecords(records)
	if err != nil {
		return err
	}
	if err := save(j.path, encoded); err != nil {
		return err
	}
	return j.reopen(records)
}

func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file != nil {
		_ = j.file.Close()
		j.file = nil
	}
}

// latest returns the record of a workspace's last tree, and those of its changes since. It has none after a removal.
func latest(records []*record, workspace string) (tree *record, changes []*record) {
	for _, r := range slices.Backward(records) {
		switch {
		case r.Workspace != workspace:
		case r.Kind == changesRecord:
			changes = append(changes, r)
		case r.Kind == removalRecord || r.Dropped:
			return nil, nil
		default:
			slices.Reverse(changes)
			return r, changes
		}
	}
	return nil, nil
}
