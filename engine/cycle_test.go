package engine_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"hearth/engine"
	"hearth/engine/event"
	"hearth/engine/provider/sim"
	"hearth/engine/state"
)

const (
	cycleNote  = `<note kind="cycle">`
	cyclePause = "kept repeating the same calls"
)

// forever returns a script that goes round some replies without end.
func forever(replies ...sim.Reply) func(*sim.Request) sim.Reply {
	return func(r *sim.Request) sim.Reply { return replies[r.Step()%len(replies)] }
}

func TestATurnThatCyclesIsToldAndThenPaused(t *testing.T) {
	read := sim.Use("read_file", `{"path":"f"}`)
	flip := func(from, to string) sim.Reply {
		return sim.Use("edit_file", fmt.Sprintf(`{"path":"f","old_string":%q,"new_string":%q}`, from, to))
	}
	for name, c := range map[string]struct {
		script   func(*sim.Request) sim.Reply
		requests int
		sees     string
	}{
		"exit 1 and ls":      {forever(sim.Bash("exit 1"), sim.Bash("ls")), 13, "exit status 1"},
		"one read":           {forever(read), 7, "unchanged since you read"},
		"one edit, flipped":  {forever(read, flip("left", "right"), flip("right", "left")), 19, "Made 1 replacement"},
		"parallel calls":     {forever(calls(read.Calls[0], sim.Call{Name: "ls", Arguments: "{}"})), 7, "left"},
		"times":              {forever(sim.Bash("date +%T.%N; date +%s%N; echo ok 0.$$s")), 7, "ok 0."},
		"output that is cut": {forever(sim.Bash("seq 9000")), 7, "output is limited"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, c.script)
			h.write("f", "left\n"+strings.Repeat("and some more of the file\n", 200))
			id := h.submit("", "go", auto)
			h.rest(id, state.Paused, cyclePause, "run -s "+id, "resume")
			equal(h, "requests", h.last().Number, c.requests)
			equal(h, "notes", strings.Count(h.last().Said("user"), cycleNote), 1)
			h.contains(h.last().Said("tool"), c.sees)

			h.must(h.Resume(h.ctx, id, event.Options{}))
			h.rest(id, state.Paused, cyclePause)
			equal(h, "requests, with a fresh count after the resume", h.last().Number, 2*c.requests)
			equal(h, "notes by then", strings.Count(h.last().Said("user"), cycleNote), 2)
		})
	}
}

func TestAModelThatHeedsTheNoteOnItsCycleGoesOn(t *testing.T) {
	h := newHarness(t, func(r *sim.Request) sim.Reply {
		switch {
		case r.Step() == 12:
			return sim.Say("Done.")
		case strings.Contains(r.Said("user"), cycleNote):
			return sim.Bash(fmt.Sprint("echo ", r.Step()))
		}
		return sim.Bash("ls")
	})
	h.turn("", "go")
	equal(h, "notes", strings.Count(h.last().Said("user"), cycleNote), 1)
}

func TestACycleIsCountedAcrossACompactionAndARestart(t *testing.T) {
	var steps atomic.Int64
	h := newHarness(t, func(r *sim.Request) sim.Reply {
		if asksForSummary(r) {
			return summary
		}
		steps.Add(1)
		return sim.Bash("seq 2000")
	})
	id := h.submit("", "go", ask)
	for step := 1; step <= 7; step++ {
		h.rest(id, state.Waiting)
		switch step {
		case 3:
			h.must(second(h.Compact(h.ctx, id, "")))
		case 2, 5:
			h.crash()
		}
		h.answer(id, engine.Answer{Allow: true})
	}
	h.rest(id, state.Paused, cyclePause)
	equal(h, "steps", steps.Load(), 7)
	equal(h, "rewrites", len(logged[event.Rewrite](h, id)), 1)
}

func TestSteeringStartsTheCountOfACycleAfresh(t *testing.T) {
	release := make(chan struct{})
	h := newHarness(t, func(r *sim.Request) sim.Reply {
		if r.Number == 7 {
			return held(sim.Bash("ls"), release)
		}
		return sim.Bash("ls")
	})
	id := h.submit("", "go", auto)
	h.eventually("the last step is asked for", func() bool { return len(h.model.Requests()) == 7 })
	h.must(second(h.Submit(h.ctx, engine.Submission{Session: id, Text: "keep looking", Steer: true})))
	close(release)
	h.rest(id, state.Paused, cyclePause)
	equal(h, "requests", h.last().Number, 14)
}

func TestASubagentThatCyclesIsPausedAndItsParentHearsWhy(t *testing.T) {
	h := newHarness(t, troupe{"": {calls(task("a", "")), sim.Say("Done.")}, "a": {sim.Bash("ls")}}.script)
	id := h.turn("", "go")
	told := logged[event.ToolResult](h, id)[0].Text
	h.contains(told, cyclePause)
	equal(h, "the model is told to resume", strings.Contains(told, "resume"), false)
	equal(h, "requests", len(h.model.Requests()), 2+7)
}

func TestGivingOneTaskAgainAndAgainIsACycleUnlessItsAnswerChanges(t *testing.T) {
	const tasks = 10
	for name, want := range map[string]state.Phase{"the same answer": state.Paused, "new answers": state.Idle} {
		t.Run(name, func(t *testing.T) {
			var given atomic.Int64
			h := newHarness(t, func(r *sim.Request) sim.Reply {
				switch prompt, _ := assignment(r); {
				case prompt != "" && want == state.Idle:
					return sim.Say(fmt.Sprint("Fixed number ", given.Load()))
				case prompt != "":
					return sim.Say("Nothing found.")
				case r.Last().Role == "tool" || given.Load() == tasks:
					return sim.Say("I will wait.")
				case r.Step() > 0 && !strings.Contains(r.Last().Text(), "has ended"):
					return sim.Say("I will wait.")
				}
				given.Add(1)
				return calls(task("a", `,"run_in_background":true`))
			})
			h.rest(h.submit("", "go", auto), want)
			equal(h, "all were given", given.Load() == tasks, want == state.Idle)
		})
	}
}

func TestAGoalThatCyclesWithinARoundIsPaused(t *testing.T) {
	h := newHarness(t, forever(sim.Bash("exit 1"), sim.Bash("ls")))
	s := h.rest(h.pursue("", "Go.", engine.Goal{}, auto), state.Paused, cyclePause)
	equal(h, "the round", s.Goal.Round, 1)
}

func TestWaitingOnAJobIsNoCycle(t *testing.T) {
	const waits = 8
	h := newHarness(t, func(r *sim.Request) sim.Reply {
		switch r.Step() {
		case 0:
			return sim.Use("bash", `{"command":"sleep 600","run_in_background":true}`)
		case waits + 1:
			return sim.Say("Done.")
		}
		return sim.Use("job", `{"action":"wait","job_id":"j1","timeout_seconds":1}`)
	})
	h.turn("", "go")
	equal(h, "waits", strings.Count(h.last().Said("tool"), "is running; no new output"), waits)
	equal(h, "a note", strings.Contains(h.last().Said("user"), cycleNote), false)
}
