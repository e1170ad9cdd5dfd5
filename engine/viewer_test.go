package engine_test

import (
	"errors"
	"testing"
	"time"

	"hearth/engine"
	"hearth/engine/provider/sim"
	"hearth/engine/state"
	"hearth/workspace/workspacetest"
)

func TestAViewerThatStopsReadingSlowsNothingAndCatchesUpInOrder(t *testing.T) {
	h := newHarness(t, func(r *sim.Request) sim.Reply {
		if r.Step() < 60 {
			return sim.Use("ls", "{}")
		}
		return sim.Say("Done.")
	})
	id := h.submit("", "go", auto)
	v, err := h.Watch(h.ctx, id[:3], 0)
	h.must(err)
	defer v.Close()
	end := h.rest(id, state.Idle).Seq

	var seq int64
	batches := 0
	for behind := true; behind; batches++ {
		u, err := v.Next(h.ctx)
		h.must(err)
		for _, e := range u.Events {
			seq++
			equal(h, "the next event", e.Seq, seq)
		}
		behind = u.Behind
	}
	equal(h, "events", seq, end)
	equal(h, "batches", batches, 2)
}

func TestAViewerOutlivesTheUnloadingOfItsSessionAndHearsOfShutdown(t *testing.T) {
	h := newHarness(t, sim.Steps(sim.Say("Yes.")), func(h *harness) { h.timing.Linger = time.Millisecond })
	id := h.turn("", "first")
	v, err := h.Watch(h.ctx, id, 0)
	h.must(err)
	defer v.Close()
	workspacetest.Eventually(t, "the session is unloaded", func() bool { return h.engine.Loaded() == 0 })
	h.turn(id, "second")
	h.engine.Close()

	u, err := v.Next(h.ctx)
	h.must(err)
	equal(h, "turns seen", u.Summary.Turn, 2)
	if _, err := v.Next(h.ctx); !errors.Is(err, engine.ErrShutdown) {
		t.Errorf("after the last update: %v, want ErrShutdown", err)
	}
}
