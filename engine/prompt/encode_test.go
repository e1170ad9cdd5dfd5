package prompt

import (
	"strings"
	"testing"

	"hearth/engine/event"
	"hearth/engine/provider"
	_ "hearth/engine/provider/openai"
)

func TestImagesAreEncodedOnlyForAModelThatTakesThem(t *testing.T) {
	log := func(yield func(event.Event, error) bool) {
		yield(event.Event{Data: event.Message{Text: "look", Images: []provider.Image{{MediaType: "image/png", Data: []byte("abc")}}}}, nil)
	}
	for takes, want := range map[bool]string{true: "data:image/png;base64,YWJj", false: `{"role":"user","content":"look"}`} {
		e, err := Rewrite(log, "model", event.Model{Kind: "openai", Images: takes})
		if err != nil || len(e.Wire) != 1 || !strings.Contains(e.Wire[0], want) {
			t.Errorf("got %q, %v; want %s", e.Wire, err, want)
		}
	}
}
