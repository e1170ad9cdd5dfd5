package store

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"math"
	"time"

	"hearth/engine/event"
)

// Replay yields a session's whole log, with its encoded messages.
func (s *Store) Replay(ctx context.Context, id string) iter.Seq2[event.Event, error] {
	return s.scan(ctx, id, selection{upTo: math.MaxInt64, wire: true})
}

// Some yields a session's events of the same types as kinds, without their encoded messages.
func (s *Store) Some(ctx context.Context, id string, kinds ...event.Data) iter.Seq2[event.Event, error] {
	return s.SomeAfter(ctx, id, 0, kinds...)
}

// SomeAfter is Some for the events that follow one.
func (s *Store) SomeAfter(ctx context.Context, id string, after int64, kinds ...event.Data) iter.Seq2[event.Event, error] {
	return s.scan(ctx, id, selection{after: after, upTo: math.MaxInt64, types: typeList(kinds)})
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
	for e, err := range s.scan(ctx, id, selection{after: after, upTo: upTo}) {
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

// A selection says which of a log's events to read: those with after < Seq <= upTo.
type selection struct {
	after, upTo int64
	types, seqs string // JSON lists; each that is set narrows the selection
	wire        bool   // whether to read the encoded messages
	latestFirst bool
}

// logQuery reads a session's own events and its inherited ones as one log. It is one statement, so a removal
// cannot come between the two halves. Each half is in the order of its primary keys, which are the first two
// columns, so SQLite merges them as they are read. To order by position would have it sort every event first.
const logQuery = `
	SELECT e.seq, 0, e.seq AS position, e.time, e.type AS kind, e.data, %[1]s, '', 0
	FROM events AS e
	WHERE e.session = :session AND e.seq > :after AND e.seq <= :upTo %[3]s
	UNION ALL
	SELECT r.seq, s.n, r.seq + s.n - r.first AS position, r.time, s.type AS kind, coalesce(s.data, e.data), %[2]s,
		s.origin, s.seq
	FROM inherited_ranges AS r
	CROSS JOIN shared_events AS s ON s.origin = r.origin
		AND s.n >= r.first + max(0, :after + 1 - r.seq) AND s.n <= r.first + min(r.last - r.first, :upTo - r.seq)
	LEFT JOIN events AS e ON e.session = s.origin AND e.seq = s.seq
	WHERE r.session = :session %[3]s
	ORDER BY 1 %[4]s, 2 %[4]s`

func (sel selection) query(id string) (query string, args []any) {
	args = []any{sql.Named("session", id), sql.Named("after", sel.after), sql.Named("upTo", sel.upTo)}
	ownWire, inheritedWire, conditions, order := "NULL", "NULL", "", "ASC"
	if sel.wire {
		ownWire, inheritedWire = "e.wire", "coalesce(s.wire, e.wire)"
	}
	if sel.types != "" {
		conditions += " AND kind IN (SELECT value FROM json_each(:types))"
		args = append(args, sql.Named("types", sel.types))
	}
	if sel.seqs != "" {
		conditions += " AND position IN (SELECT value FROM json_each(:seqs))"
		args = append(args, sql.Named("seqs", sel.seqs))
	}
	if sel.latestFirst {
		order = "DESC"
	}
	return fmt.Sprintf(logQuery, ownWire, inheritedWire, conditions, order), args
}

// queryLog keeps each form of the query prepared, since parsing it takes longer than reading a few events.
func (s *Store) queryLog(ctx context.Context, id string, sel selection) (*sql.Rows, error) {
	query, args := sel.query(id)
	statement, known := s.logQueries.Load(query)
	if !known {
		prepared, err := s.read.PrepareContext(ctx, query) // closing the database closes it
		if err != nil {
			return nil, err
		}
		if statement, known = s.logQueries.LoadOrStore(query, prepared); known {
			_ = prepared.Close()
		}
	}
	return statement.(*sql.Stmt).QueryContext(ctx, args...)
}

func (s *Store) scan(ctx context.Context, id string, sel selection) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		rows, err := s.queryLog(ctx, id, sel)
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
		sortKey, millis int64
		kind            string
		data, wire      []byte
	)
	err = rows.Scan(&sortKey, &sortKey, &e.Seq, &millis, &kind, &data, &wire, &e.Source.Session, &e.Source.Seq)
	if err != nil {
		return e, err
	}
	e.Time = time.UnixMilli(millis).UTC()
	if e.Data, err = event.Decode(kind, data); err != nil {
		return e, err
	}
	e.Wire, err = unpack(wire)
	return e, err
}
