package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"hearth/engine/event"
	"hearth/engine/state"
)

// Append stores a session's next events, all or none, with its summary after them.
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
		if _, err := tx.exec(ctx, `INSERT INTO sessions VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
			SET phase = excluded.phase, updated = excluded.updated, summary = excluded.summary`,
			after.ID, after.User, after.Phase, after.Updated.UnixMilli(), string(summary)); err != nil {
			return err
		}
		for i, e := range events {
			if _, err := tx.exec(ctx, `INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)`,
				after.ID, e.Seq, e.Time.UnixMilli(), e.Data.Type(), string(data[i]), pack(e.Wire)); err != nil {
				return err
			}
			if err := derive(ctx, tx, after, e); err != nil {
				return err
			}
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

// Replay yields a session's whole log, with its encoded messages.
func (s *Store) Replay(ctx context.Context, id string) iter.Seq2[event.Event, error] {
	return s.scan(ctx, id, `SELECT seq, time, type, data, wire FROM events WHERE session = ? ORDER BY seq`, id)
}

// Some yields a session's events of the same types as kinds, without their encoded messages.
func (s *Store) Some(ctx context.Context, id string, kinds ...event.Data) iter.Seq2[event.Event, error] {
	return s.SomeAfter(ctx, id, 0, kinds...)
}

// SomeAfter is Some for the events that follow one.
func (s *Store) SomeAfter(ctx context.Context, id string, after int64, kinds ...event.Data) iter.Seq2[event.Event, error] {
	return s.scan(ctx, id, `SELECT seq, time, type, data, NULL FROM events
		WHERE session = ? AND seq > ? AND type IN (SELECT value FROM json_each(?)) ORDER BY seq`, id, after, typeList(kinds))
}

func typeList(kinds []event.Data) string {
	var types []string
	for _, kind := range kinds {
		types = append(types, kind.Type())
	}
	return jsonList(types)
}

// Events returns the events with after < Seq <= upTo, without their encoded messages.
func (s *Store) Events(ctx context.Context, id string, after, upTo int64) ([]event.Event, error) {
	var events []event.Event
	for e, err := range s.scan(ctx, id, `SELECT seq, time, type, data, NULL FROM events WHERE session = ? AND seq > ? AND seq <= ? ORDER BY seq`, id, after, upTo) {
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

func (s *Store) scan(ctx context.Context, id, query string, args ...any) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		rows, err := s.read.QueryContext(ctx, query, args...)
		if err != nil {
			yield(event.Event{}, fmt.Errorf("read session %s: %w", id, err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			e, err := scanEvent(rows)
			if err != nil {
				err = fmt.Errorf("read event %d of session %s: %w", e.Seq, id, err)
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(event.Event{}, fmt.Errorf("read session %s: %w", id, err))
		}
	}
}

func scanEvent(rows *sql.Rows) (e event.Event, err error) {
	var (
		millis     int64
		kind       string
		data, wire []byte
	)
	if err = rows.Scan(&e.Seq, &millis, &kind, &data, &wire); err != nil {
		return e, err
	}
	e.Time = time.UnixMilli(millis).UTC()
	if e.Data, err = event.Decode(kind, data); err != nil {
		return e, err
	}
	e.Wire, err = unpack(wire)
	return e, err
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
