package jobs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hearth/workspace/disk"
	"hearth/workspace/edit"
	"hearth/workspace/wire"
)

const (
	jobsFolder = "jobs"
	recordFile = "job.json"
	maxRecord  = 1 << 20
	// lastPrefix, and the latest ID, name an empty file. That can be renamed while
	// no file can grow, and it stays when someone deletes the jobs to make room.
	lastPrefix = "last-job-"
)

// A record is what is stored of a job. Its variables are not, since they hold secrets.
type record struct {
	wire.Job
	// Places holds, for each session, the offset up to which it has seen the output.
	Places map[string]int64 `json:"places,omitempty"`
}

// A store is a folder for each job, with its record and its output.
type store struct {
	state string
	last  int
}

func (s *store) folder(id string) string { return filepath.Join(s.state, jobsFolder, id) }

func (s *store) marker(n int) string { return filepath.Join(s.state, lastPrefix+wire.JobID(n)) }

// load returns the records by number, and deletes the jobs that have none that can be read.
func (s *store) load() (records []record, err error) {
	entries, err := os.ReadDir(s.state)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if id, ok := strings.CutPrefix(e.Name(), lastPrefix); ok {
			s.last = max(s.last, number(id))
		}
	}
	if entries, err = os.ReadDir(filepath.Join(s.state, jobsFolder)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		id := e.Name()
		if number(id) == 0 {
			continue
		}
		s.last = max(s.last, number(id))
		var r record
		if raw, _ := edit.Load(filepath.Join(s.folder(id), recordFile), id, maxRecord); json.Unmarshal(raw, &r) == nil && r.ID == id {
			records = append(records, r)
		} else {
			s.remove(id)
		}
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(number(a.ID), number(b.ID)) })
	return records, nil
}

// number returns zero for what is no job's ID.
func number(id string) int {
	if n, ok := wire.JobNumber(id); ok {
		return n
	}
	return 0
}

// reserve returns an ID that no worker of this user's will give out again.
func (s *store) reserve() (string, error) {
	next := s.marker(s.last + 1)
	err := os.Rename(s.marker(s.last), next)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.WriteFile(next, nil, 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("the job cannot be given an ID: %w", err)
	}
	if dir, err := os.Open(s.state); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
	s.last++
	return wire.JobID(s.last), nil
}

// save does without when the disk is full: the job must run all the same, and
// the next worker will list it as lost, or not at all.
func (s *store) save(r record) {
	if raw, err := json.Marshal(r); err == nil {
		_ = edit.Save(filepath.Join(s.folder(r.ID), recordFile), raw, 0o600)
	}
}

func (s *store) remove(id string) { _ = disk.RemoveAll(s.folder(id)) } // the next worker tries again
