package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// Before a migration the database is copied, in case the migration proves wrong. That copy holds every session whole.
// So it is deleted as soon as anything has to be erased, and otherwise after keepOldCopy.
const keepOldCopy = 30 * 24 * time.Hour

func oldCopyPath(database string, format int) string {
	return fmt.Sprintf("%s.format-%d", database, format)
}

// ExpireOldCopies deletes the copies that migrations made over 30 days before now.
func (s *Store) ExpireOldCopies(now time.Time) error {
	return s.deleteOldCopies(func(made time.Time) bool { return now.Sub(made) > keepOldCopy })
}

func (s *Store) deleteOldCopies(due func(made time.Time) bool) (failures error) {
	for format := 1; format < s.format; format++ {
		path := oldCopyPath(s.path, format)
		info, err := os.Lstat(path)
		if err == nil && due(info.ModTime()) {
			err = os.Remove(path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, fmt.Errorf("delete the copy from before a migration: %w", err))
		}
	}
	return failures
}
