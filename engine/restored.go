package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"hearth/engine/event"
	"hearth/engine/prompt"
	"hearth/engine/state"
	"hearth/engine/store"
)

// An Aftermath is what became of the turns that were open when a backup was taken.
type Aftermath struct {
	Paused, Waiting int
	// Damaged has an error for each whose log cannot be read, and which therefore cannot run either.
	Damaged []error
}

// AfterRestore makes a database that has come from a backup safe to serve. It
// looks like one after a crash, but the server went on: any step that its logs
// lack may have been taken. So no turn goes on by itself, and people and the
// model are told. No engine may be using db.
func AfterRestore(ctx context.Context, db *store.Store, taken, now time.Time) (a Aftermath, _ error) {
	if err := db.EmptyOutbox(ctx); err != nil { // those notifications have gone out since
		return a, err
	}
	open, err := db.Unfinished(ctx)
	if err != nil {
		return a, err
	}
	// A family stops as one, since a parent that has paused awaits no child.
	running := map[string]bool{}
	for _, s := range open {
		if s.Phase == state.Running {
			running[cmp.Or(s.Root, s.ID)] = true
		}
	}
	for _, s := range open {
		st, conversation, err := fold(ctx, db, s.ID)
		if err != nil {
			a.Damaged = append(a.Damaged, err)
			continue
		}
		pause := running[cmp.Or(s.Root, s.ID)]
		var events []event.Event
		for _, d := range restoration(st, taken, pause) {
			e := event.Event{Seq: st.Seq + 1, Time: now.UTC().Truncate(time.Millisecond), Data: d}
			if e.Wire, err = conversation.Encode(d); err != nil {
				return a, err
			}
			st, events = st.After(e), append(events, e)
		}
		switch err := db.Append(ctx, st.Summary, events); {
		case err != nil:
			return a, fmt.Errorf("pause session %s: %w", s.ID, err)
		case s.Parent != "":
		case pause:
			a.Paused++
		default:
			a.Waiting++
		}
	}
	return a, ctx.Err()
}

// restoration returns the events that tell an open turn of a restore.
func restoration(st state.State, taken time.Time, pause bool) []event.Data {
	events := []event.Data{event.Restored{Taken: taken.UTC()}}
	when := "the server was restored from a backup of " + taken.UTC().Format("2006-01-02 15:04 UTC")
	if !pause {
		return append(events, event.Notice{Text: when + ", so what is asked here may have been answered, and done, already"})
	}
	for _, call := range st.Calls {
		if call.Delegated != nil {
			events = append(events, taskResult(call))
		} else { // even one that had not started then
			events = append(events, interrupted(call.Ref(), "the server was restored from a backup"))
		}
	}
	reason := when + ", and this turn may have gone further than its log shows; check what it did before you resume it"
	return append(events, event.TurnEnd{Turn: st.Turn, Status: event.Paused, Reason: reason, Spent: st.TurnSpent})
}

// fold reads a session's log as [session.load] does, with no engine to act on it.
func fold(ctx context.Context, db *store.Store, id string) (state.State, *prompt.Conversation, error) {
	st, conversation := state.New(id), &prompt.Conversation{}
	lineage, err := lineageIn(ctx, db, id, math.MaxInt64)
	if err != nil {
		return st, nil, err
	}
	for e, err := range db.Replay(ctx, id) {
		if err != nil {
			return st, nil, err
		}
		if st = st.After(e); lineage.Holds(e.Seq) {
			conversation.Apply(e)
		}
	}
	return st, conversation, nil
}
