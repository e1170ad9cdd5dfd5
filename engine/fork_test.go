package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"hearth/engine"
	"hearth/engine/event"
	"hearth/engine/history"
	"hearth/engine/provider/sim"
	"hearth/engine/state"
	"hearth/engine/store"
)

// databaseCopy returns the bytes of the database as a backup has it.
func (h *harness) databaseCopy() string {
	h.Helper()
	path := filepath.Join(h.TempDir(), "copy.db")
	h.must(second(store.Snapshot(h.ctx, filepath.Join(h.dir, "hearth.db"), path)))
	content, err := os.ReadFile(path)
	h.must(err)
	return string(content)
}

func TestForkedSubagentsGrowTheDatabaseLinearly(t *testing.T) {
	const stepsInATurn, forkEvery = 40, 5
	var steps atomic.Int64
	h := newHarness(t, func(r *sim.Request) sim.Reply {
		if prompt, _ := assignment(r); prompt != "" {
			return sim.Say("Checked.")
		}
		page := int(steps.Add(1))
		switch {
		case page%stepsInATurn == 0:
			return sim.Say("Done.")
		case page%forkEvery == 0:
			return calls(task(fmt.Sprint("check ", page), `,"fork":true`))
		}
		return readPage(page)
	}, func(h *harness) { h.config += "[agent]\ncompact = \"window\"\n" })
	h.writePages(2 * stepsInATurn)

	empty := len(h.databaseCopy())
	id := h.turn("", "Read.")
	half := len(h.databaseCopy())
	h.turn(id, "Read on.")
	whole := len(h.databaseCopy())
	equal(h, "forks", len(logged[event.Delegated](h, id)), 14)
	// If each fork were a copy, the second turn would add over twice as much as the first.
	if first, second := half-empty, whole-half; second > first*5/4 {
		t.Errorf("the first turn added %d bytes, and the second, of as many steps, %d", first, second)
	}
	h.must(h.Remove(h.ctx, id, false))
	equal(h, "rows after rm", h.sessionRows(), 0)
}

func TestForksOfForksGoOnFromTheSameBytesOnceTheirParentsAreRewoundAndRemoved(t *testing.T) {
	h := newHarness(t, doer)
	fork := func(id string) string {
		forked, err := h.Fork(h.ctx, id, 0)
		h.must(err)
		return forked
	}
	parent := h.turn(h.turn("", "echo inherited >a"), "echo takenback >a")
	h.rewind(parent, both(2))
	h.turn(parent, "echo retried >a")
	child := h.turn(fork(parent), "echo childsown >a")
	childsLast := h.newest()
	grandchild := fork(child)
	h.turn(child, "echo childslater")
	h.turn(parent, "echo parentslater")
	h.rewind(parent, history.Rewind{Turn: 1, Chat: true})

	bob := h.invite(grandchild, "bob", false)
	h.refused(second(bob.Session(h.ctx, parent)), "you have no session")
	kept := map[string]bool{
		"inherited": true, "retried": true, "childsown": true,
		"takenback": false, "childslater": false, "parentslater": false,
	}
	checkGuest := func() {
		log := fmt.Sprint(logged[event.TurnStart](h, grandchild), logged[event.Reply](h, grandchild))
		for word, want := range kept {
			equal(h, word+" is in the log", strings.Contains(log, word), want)
			equal(h, "the guest finds "+word, h.foundIn(bob, engine.SearchQuery{Text: word}) == grandchild, want)
		}
	}
	equal(h, "the owner finds", h.foundIn(h.Client, engine.SearchQuery{Text: "parentslater"}), parent)
	checkGuest()

	h.must(h.Remove(h.ctx, parent, false))
	h.must(h.Remove(h.ctx, child, false))
	h.restart()
	bob = h.engine.Client("bob")
	checkGuest()
	database := h.databaseCopy()
	for word, want := range kept {
		equal(h, word+" is in the database", strings.Contains(database, word), want)
	}
	h.turn(grandchild, "talk")
	h.must(h.newest().Extends(childsLast))
	h.rewind(grandchild, both(2))
	equal(h, "the file from an inherited checkpoint", h.read("a"), "inherited\n")

	h.must(h.Remove(h.ctx, grandchild, false))
	equal(h, "rows", h.sessionRows(), 0)
}

func TestRetentionRemovesAnOldSessionAndLeavesItsForkWhole(t *testing.T) {
	h := newHarness(t, doer, func(h *harness) { h.config += thirtyDays + "[agent]\ncompact = \"window\"\n" })
	parent := h.turn("", "echo old")
	last := h.newest()
	h.passDays(29)
	fork, err := h.Fork(h.ctx, parent, 0)
	h.must(err)
	h.passDays(2)
	h.must(h.engine.Sweep(h.ctx))
	h.restart()
	h.refused(second(h.Session(h.ctx, parent)), "you have no session")
	h.rest(fork, state.Idle)
	h.turn(fork, "talk")
	h.must(h.newest().Extends(last))

	h.passDays(31)
	h.restart() // so that nobody has it in view
	h.must(h.engine.Sweep(h.ctx))
	equal(h, "rows", h.sessionRows(), 0)
}
