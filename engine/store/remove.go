package store

import (
	"context"
	"database/sql"
)

// Delete removes a session with its events, shares and request keys. What it cost stays in the ledger.
func (s *Store) Delete(ctx context.Context, id string) error {
	return s.transact(ctx, true, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM sessions WHERE id = ?`, id)
		return err
	})
}

// Forget removes a user's trust and request keys, and moves their part of the
// ledger to another name, so that the server's total stays what it was.
func (s *Store) Forget(ctx context.Context, user, heir string) error {
	return s.transact(ctx, true, func(ctx context.Context, tx *sql.Tx) error {
		for _, statement := range []string{
			`DELETE FROM trust WHERE user = :user`,
			`DELETE FROM submissions WHERE user = :user`,
			`UPDATE usage SET user = :heir WHERE user = :user`,
			`INSERT INTO spend SELECT day, :heir, usd FROM spend WHERE user = :user ON CONFLICT DO UPDATE SET usd = usd + excluded.usd`,
			`DELETE FROM spend WHERE user = :user`,
		} {
			if _, err := tx.ExecContext(ctx, statement, sql.Named("user", user), sql.Named("heir", heir)); err != nil {
				return err
			}
		}
		return nil
	})
}
