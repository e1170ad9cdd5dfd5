package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"hearth/engine/event"
	"hearth/engine/state"
)

// reservations holds the likely cost of every request that is under way, or waits to be sent. They stand in one
// line, and each counts only those ahead of it. So the first never waits, and none is overtaken for ever.
//
// They live only in memory, since no request outlives the daemon.
type reservations struct {
	mu       sync.Mutex
	line     []*reservation
	released chan struct{} // closed when one leaves the line; nil while nobody has asked for it
}

// A reservation is one attempt at a request.
type reservation struct {
	user            string
	session, parent string // parent is empty unless the session works for another
	root            string // the session at the top, whose turn's limit it counts towards
	payer           event.Payer
	cost            *event.Money // nil without a price
}

func newReservation(s state.Summary, who event.Payer, cost *event.Money) *reservation {
	return &reservation{user: s.User, session: s.ID, parent: s.Parent, root: cmp.Or(s.Root, s.ID), payer: who, cost: cost}
}

// reserved is what the requests ahead of one are likely to add to each of the sums that limit it.
type reserved struct {
	userUSD, serverUSD float64 // that the server pays, for the same user and for all
	turn               event.Tally
	turnAmount         float64 // in the price's own currency
}

// admit puts r in line, and returns once it may be sent. The caller then releases it, but only
// when its bill is stored where check reads it, so that at no moment is it counted in neither place.
//
// check reads what has been spent, and refuses if that and ahead reach a limit. If it refuses only
// because of ahead, admit calls onWait and waits, since those requests may well cost less than is reserved.
func (rs *reservations) admit(ctx context.Context, r *reservation, check func(ahead reserved) error, onWait func() error) error {
	rs.mu.Lock()
	rs.line = append(rs.line, r)
	rs.mu.Unlock()
	admitted := false
	defer func() {
		if !admitted {
			rs.release(r)
		}
	}()
	for {
		// Reservations are read before spending. A request that ends in between is counted twice, and never missed.
		ahead, released := rs.aheadOf(r)
		err := check(ahead)
		if err == nil || ahead == (reserved{}) {
			admitted = err == nil
			return err
		}
		if err := check(reserved{}); err != nil {
			return err
		}
		if err := onWait(); err != nil {
			return err
		}
		select {
		case <-released:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// aheadOf adds up the reservations before r. The channel is closed when the sums may next be lower.
func (rs *reservations) aheadOf(r *reservation) (ahead reserved, released <-chan struct{}) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, other := range rs.line[:slices.Index(rs.line, r)] {
		tally := event.TallyOf(other.cost)
		if other.payer == event.ServerPays {
			ahead.serverUSD += tally.USD
			if other.user == r.user {
				ahead.userUSD += tally.USD
			}
		}
		if other.root == r.root {
			ahead.turn = ahead.turn.Plus(tally)
			if other.cost != nil {
				ahead.turnAmount += other.cost.Amount
			}
		}
	}
	if rs.released == nil {
		rs.released = make(chan struct{})
	}
	return ahead, rs.released
}

// release takes r out of the line, and wakes all who wait.
func (rs *reservations) release(r *reservation) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.line = slices.DeleteFunc(rs.line, func(other *reservation) bool { return other == r })
	if rs.released != nil {
		close(rs.released)
		rs.released = nil
	}
}
