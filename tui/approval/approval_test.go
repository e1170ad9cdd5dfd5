package approval

import (
	"strings"
	"testing"
	"time"

	"hearth/engine/event"
)

func TestOnlyALetterThatStandsAloneAnswers(t *testing.T) {
	for keys, want := range map[string]Choice{ // _ is a rest
		"_ y _": Yes, "_ Y _": Yes, "_ y enter": Yes, "_ n _": No, "_ r _": Explain, "_ a _ enter": Always, "_ s enter": Session, "_ s _": "",
		"y _": "", "y enter": "", "_ y o u _": "", "_ a _": "", "_ a n d enter": "", "_ n o enter": "", "_ x _ y _": "", "_ left y _": "",
	} {
		now := time.Unix(0, 0)
		p := New(event.Approval{Always: "Bash(make)"}, now)
		var draft string
		var got Choice
		for key := range strings.FieldsSeq(keys) {
			if key == "_" {
				now = now.Add(Quiet)
				got += p.Settled(draft, now)
				continue
			}
			now = now.Add(time.Millisecond)
			got += p.Settled(draft, now) + p.Key(key, draft, now)
			if len(key) == 1 {
				draft += key
			}
		}
		if got != want {
			t.Errorf("%q chose %q, want %q", keys, got, want)
		}
	}
}
