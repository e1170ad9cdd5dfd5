package store

import (
	"context"
	"fmt"
	"slices"

	"hearth/engine/event"
	"hearth/engine/state"
)

// A Letter is an event in the outbox, of which a session's owner may have to be told.
type Letter struct {
	N       int64 // its place among all that there have been
	Session string
	Seq     int64
}

// newsIn returns the numbers of the events that belong in the outbox.
func newsIn(after state.Summary, events []event.Event) (seqs []int64) {
	// A child's requests are copied to its parent, and a fork's first events are its origin's past.
	if after.Parent != "" || slices.ContainsFunc(events, func(e event.Event) bool { _, ok := e.Data.(event.Forked); return ok }) {
		return nil
	}
	for _, e := range events {
		switch d := e.Data.(type) {
		case event.Approval:
			seqs = append(seqs, e.Seq)
		case event.TurnEnd:
			if d.Status != event.Stopped {
				seqs = append(seqs, e.Seq)
			}
		}
	}
	return seqs
}

// Posted yields a value, to one receiver, whenever the outbox has grown since the last.
func (s *Store) Posted() <-chan struct{} { return s.posted }

func (s *Store) signalPosted() {
	select {
	case s.posted <- struct{}{}:
	default:
	}
}

// Letters returns those in the outbox whose N is above after, in order.
func (s *Store) Letters(ctx context.Context, after int64) ([]Letter, error) {
	rows, err := s.read.QueryContext(ctx, `SELECT n, session, seq FROM outbox WHERE n > ? ORDER BY n`, after)
	if err != nil {
		return nil, fmt.Errorf("read the outbox: %w", err)
	}
	defer rows.Close()
	var all []Letter
	for rows.Next() {
		var l Letter
		if err := rows.Scan(&l.N, &l.Session, &l.Seq); err != nil {
			return nil, fmt.Errorf("read the outbox: %w", err)
		}
		all = append(all, l)
	}
	return all, rows.Err()
}

// ReadLetter returns a letter's event, and its session as that is now. The event is zero if the letter has left the outbox.
func (s *Store) ReadLetter(ctx context.Context, l Letter) (state.Summary, event.Event, error) {
	found, err := s.summaries(ctx, `SELECT summary FROM outbox JOIN sessions ON id = session WHERE n = ?`, l.N)
	if err != nil || len(found) == 0 {
		return state.Summary{}, event.Event{}, err
	}
	events, err := s.Events(ctx, l.Session, l.Seq-1, l.Seq)
	if err != nil || len(events) == 0 {
		return state.Summary{}, event.Event{}, err
	}
	return found[0], events[0], nil
}

// Discard takes a session's events with after < Seq <= upTo out of the outbox.
func (s *Store) Discard(ctx context.Context, id string, after, upTo int64) error {
	return s.transact(ctx, false, func(ctx context.Context, tx *writer) error {
		_, err := tx.exec(ctx, `DELETE FROM outbox WHERE session = ? AND seq > ? AND seq <= ?`, id, after, upTo)
		return err
	})
}

// EmptyOutbox discards every letter.
func (s *Store) EmptyOutbox(ctx context.Context) error {
	return s.transact(ctx, true, func(ctx context.Context, tx *writer) error {
		_, err := tx.exec(ctx, `DELETE FROM outbox`)
		return err
	})
}
