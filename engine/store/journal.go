package store

import (
	"context"
	"errors"
)

const (
	// checkpointEvery is a number of commits. A step's write about eight pages each.
	checkpointEvery = 200
	// journalPages is the length at which the writer itself makes a checkpoint. The journal
	// starts over only after one that no commit has overtaken, which a busy server may never see.
	journalPages = "8000"
)

// keepJournalShort copies the journal into the database now and then, until ctx ends. SQLite would
// leave that to a commit, and every session would wait for the disk meanwhile.
func (s *Store) keepJournalShort(ctx context.Context) {
	for {
		select {
		case <-s.checkpointDue:
		case <-ctx.Done():
			return
		}
		s.checkpoint(context.WithoutCancel(ctx))
	}
}

func (s *Store) checkpoint(ctx context.Context) {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	// The writer meets whatever is wrong with the disk, and reports it.
	_, _ = s.read.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`)
}

// committed is called with s.mu held.
func (s *Store) committed() {
	if s.writer.commits++; s.writer.commits%checkpointEvery == 0 {
		select {
		case s.checkpointDue <- struct{}{}:
		default:
		}
	}
}

// emptyJournal holds up every write while it waits for readers, so it soon gives
// up on them. Later writes then overwrite the journal, and Close deletes it.
func (s *Store) emptyJournal(ctx context.Context) error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.writer.ExecContext(ctx, `PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE)`)
	_, restored := s.writer.ExecContext(ctx, `PRAGMA busy_timeout = `+busyMillis)
	return errors.Join(err, restored)
}
