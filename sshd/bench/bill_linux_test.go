package bench

import (
	"fmt"
	"strings"
	"testing"

	"hearth/engine/provider/sim"
)

// DeepSeek Flash's prices at peak, in dollars a token.
const hitPrice, missPrice, outputPrice = 0.006e-6, 0.30e-6, 1.20e-6

// bill has an agent read every file, one a step, and returns what the simulator charges for that.
func (a *agent) bill() figure {
	read, largest, summaries := 0, 0, 0
	a.work("Read every file of the project.", func(r *sim.Request) sim.Reply {
		if asksForSummary(r) {
			summaries++
			return sim.Say(strings.Repeat("So far I have read many files. ", 300))
		}
		if largest = max(largest, r.PromptTokens); read > 0 && !strings.Contains(r.Said("tool"), sourceMark(read-1)) {
			a.b.Errorf("%s did not read file %d: %.500s", a.name, read-1, r.Last().Text())
			read = files
		}
		if read++; read > files {
			return sim.Say(lastWords)
		}
		return a.read(sourcePath(read - 1))
	})
	var cost float64
	for _, r := range a.model.Requests() {
		cost += float64(r.HitTokens)*hitPrice + float64(r.PromptTokens-r.HitTokens)*missPrice + float64(r.OutputTokens)*outputPrice
	}
	if read <= files {
		a.b.Fatalf("%s stopped after %d files", a.name, read)
	}
	a.b.Logf("%s: %d requests, the largest step of %d tokens; %d summaries", a.name, len(a.model.Requests()), largest, summaries)
	return figure{cost, "USD"}
}

func asksForSummary(r *sim.Request) bool {
	last := r.Last()
	return last.Role == "user" && (strings.HasPrefix(last.Text(), `<note kind="compact">`) || len(r.Tools) == 0 || strings.Contains(strings.ToLower(last.Text()), "compact"))
}

func BenchmarkBill(b *testing.B) {
	measure := func(name string, window int, toml string, t target) {
		b.Run(name, func(b *testing.B) {
			hearth, _ := newHearth(b, toml)
			reasonix, _ := newReasonix(b, window)
			compare(b, "Bill for 500 steps, "+name, hearth.bill(), reasonix.name, reasonix.bill(), t)
		})
	}
	measure("each at its defaults", flashWindow, "", atMost(0.5))
	const window = 200_000
	measure("both compacting at 160K", window, fmt.Sprintf("context_window = %d\n[agent]\ncompact = \"window\"", window), target{})
}
