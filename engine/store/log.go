package store

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"hearth/engine/event"
	"hearth/engine/state"
)

// Append stores a session's next events, all or none, with its summary after them.
// Of an event that has a Source, it stores only a reference to that.
func (s *Store) Append(ctx context.Context, after state.Summary, events []event.Event) error {
	if after.User == "" { // a late writer has read the log of a deleted session, and found it empty
		return fmt.Errorf("session %s does not exist", after.ID)
	}
	summary, err := json.Marshal(after)
	if err != nil {
		return err
	}
	data := make([][]byte, len(events))
	for i, e := range events {
		if data[i], err = json.Marshal(e.Data); err != nil {
			return err
		}
	}
	durable := slices.ContainsFunc(events, func(e event.Event) bool { return event.Durable(e.Data) })
	news := newsIn(after, events)
	err = s.transact(ctx, durable, func(ctx context.Context, tx *writer) error {
		if err := saveSummary(ctx, tx, after, string(summary)); err != nil {
			return err
		}
		inheritor := inheritor{tx: tx, session: after.ID}
		for i, e := range events {
			inherited, err := inheritor.inherit(ctx, e, data[i])
			if err != nil {
				return err
			}
			if inherited {
				continue
			}
			if _, err := tx.exec(ctx, `INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)`,
				after.ID, e.Seq, e.Time.UnixMilli(), e.Data.Type(), string(data[i]), pack(e.Wire)); err != nil {
				return err
			}
			if err := derive(ctx, tx, after, e); err != nil {
				return err
			}
		}
		if err := inheritor.storeRanges(ctx); err != nil {
			return err
		}
		for _, seq := range news {
			if _, err := tx.exec(ctx, `INSERT INTO outbox VALUES (NULL, ?, ?)`, after.ID, seq); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && len(news) > 0 {
		s.signalPosted()
	}
	return err
}

func derive(ctx context.Context, tx *writer, s state.Summary, e event.Event) (err error) {
	switch d := e.Data.(type) {
	case event.Prompt:
		if d.Key != "" {
			_, err = tx.exec(ctx, `INSERT INTO submissions VALUES (?, ?, ?, ?)`, d.By, d.Key, s.ID, e.Seq)
		}
	case event.Usage:
		err = charge(ctx, tx, s, e, d)
	case event.Shared:
		statement := `INSERT OR IGNORE INTO shares VALUES (?, ?)`
		if d.Access == event.NoAccess {
			statement = `DELETE FROM shares WHERE session = ? AND guest = ?`
		}
		_, err = tx.exec(ctx, statement, s.ID, d.Guest)
	case event.Archived:
		_, err = tx.exec(ctx, `DELETE FROM shares WHERE session = ?`, s.ID)
		if err == nil {
			_, err = tx.exec(ctx, `UPDATE sessions SET user = ? WHERE id = ?`, d.User, s.ID)
		}
	}
	return err
}

// maxOrderLag is how far a running session's place in the lists may be behind its last event. Its summary never is.
const maxOrderLag = time.Second

// saveSummary writes a session's row. Most of a turn's events leave the indexed columns alone, since to set them
// rewrites a page of each index, even with the same value.
func saveSummary(ctx context.Context, tx *writer, s state.Summary, encoded string) error {
	updated := s.Updated.UnixMilli()
	if s.Phase == state.Running {
		result, err := tx.exec(ctx, `UPDATE sessions SET summary = ? WHERE id = ? AND phase = ? AND updated BETWEEN ? AND ?`,
			encoded, s.ID, s.Phase, updated-maxOrderLag.Milliseconds(), updated)
		if err != nil {
			return err
		}
		if rows, err := result.RowsAffected(); err != nil || rows > 0 {
			return err
		}
	}
	_, err := tx.exec(ctx, `INSERT INTO sessions VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
		SET phase = excluded.phase, updated = excluded.updated, summary = excluded.summary`,
		s.ID, s.User, s.Phase, updated, encoded)
	return err
}

func pack(messages []string) []byte {
	var blob []byte
	for _, m := range messages {
		blob = append(binary.AppendUvarint(blob, uint64(len(m))), m...)
	}
	return blob
}

func unpack(blob []byte) ([]string, error) {
	var messages []string
	for len(blob) > 0 {
		size, n := binary.Uvarint(blob)
		if n <= 0 || size > uint64(len(blob)-n) {
			return nil, errors.New("its encoded messages are damaged")
		}
		end := n + int(size)
		messages, blob = append(messages, string(blob[n:end])), blob[end:]
	}
	return messages, nil
}
