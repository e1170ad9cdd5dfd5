package approval

import (
	"testing"
	"time"

	"hearth/engine/event"
)

func TestAPromptIsArmedOnlyOnceTheKeyboardHasRested(t *testing.T) {
	start := time.Unix(0, 0)
	p := New(event.Approval{N: 1}, start)
	almost := Quiet - time.Millisecond
	if p.Armed(start.Add(almost)) {
		t.Error("armed as it appears")
	}
	p.Typed(start.Add(almost))
	if p.Armed(start.Add(2 * almost)) {
		t.Error("armed while keys keep coming")
	}
	if !p.Armed(start.Add(almost + Quiet)) {
		t.Error("not armed after a rest")
	}
	if _, handled := p.Key("a"); handled {
		t.Error("always is offered though no rule could grant it")
	}
}
