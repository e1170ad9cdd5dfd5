package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// format is that of the stores that this package writes.
const format = 2

// migrate brings the store to the present format. Each step can be repeated after a crash.
//
// Format 1 had no journal and no file named format. It had taken/TREE, an empty file for each checkpoint that was
// dated when that was last taken, and latest/KEY, with the tree and the path of each workspace's latest.
func (s *Store) migrate() error {
	raw, err := os.ReadFile(s.path("format"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch found, _ := strconv.Atoi(strings.TrimSpace(string(raw))); {
	case found == format:
		return nil
	case found > format:
		return fmt.Errorf(
			"it is in format %d, and this Hearth knows only up to %d; use the newer Hearth",
			found,
			format,
		)
	}
	if _, err := os.Stat(s.journal.path); errors.Is(err, fs.ErrNotExist) {
		if err := s.writeFirstJournal(); err != nil {
			return err
		}
	}
	for _, old := range []string{"taken", "latest", "stamps"} {
		if err := os.RemoveAll(s.path(old)); err != nil {
			return err
		}
	}
	return s.save(s.path("format"), []byte(strconv.Itoa(format)+"\n"))
}

func (s *Store) writeFirstJournal() error {
	taken, err := os.ReadDir(s.path("taken"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var records []*record
	for _, f := range taken {
		info, err := f.Info()
		if err != nil {
			return err
		}
		if tree, ok := parseHash(f.Name()); ok {
			records = append(
				records,
				&record{Kind: checkpointRecord, Time: info.ModTime().UTC(), Tree: tree, ID: f.Name()[:idLength]},
			)
		}
	}
	slices.SortFunc(records, func(a, b *record) int { return a.Time.Compare(b.Time) })

	latest, _ := os.ReadDir(s.path("latest")) // without these, the next checkpoints merely start afresh
	for _, f := range latest {
		raw, _ := os.ReadFile(s.path("latest", f.Name()))
		name, dir, _ := strings.Cut(string(raw), "\n")
		if i := slices.IndexFunc(records, func(r *record) bool { return r.Tree.String() == name }); i >= 0 {
			state := &record{
				Kind:      stateRecord,
				Time:      records[i].Time,
				Tree:      records[i].Tree,
				Workspace: filepath.Base(dir),
			}
			records = append(records, state)
		}
	}
	encoded, err := encodeRecords(records)
	if err != nil {
		return err
	}
	if err := s.save(s.journal.path, encoded); err != nil {
		return err
	}
	return syncPath(s.dir)
}
