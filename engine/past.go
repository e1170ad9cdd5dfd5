package engine

import (
	"context"
	"iter"
	"math"
	"strings"

	"hearth/engine/event"
	"hearth/engine/prompt"
	"hearth/engine/provider"
	"hearth/engine/tool"
)

// messages yields the events that a session's conversation is made of, after one of them and without their encoded form.
func (e *Engine) messages(ctx context.Context, id string, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		lineage, err := e.lineage(ctx, id, math.MaxInt64)
		if err != nil {
			yield(event.Event{}, err)
			return
		}
		for ev, err := range e.opts.Store.SomeAfter(ctx, id, after, prompt.TranscriptEvents...) {
			if (err != nil || lineage.Holds(ev.Seq)) && !yield(ev, err) {
				return
			}
		}
	}
}

// past is [tool.Env.Past].
func (t *turn) past(ctx context.Context) iter.Seq2[tool.Message, error] {
	return func(yield func(tool.Message, error) bool) {
		for e, err := range prompt.Entries(t.session.engine.messages(ctx, t.session.id, 0)) {
			m := tool.Message{Ref: e.Ref, Source: "user", Text: e.Text, Images: e.Images}
			switch {
			case e.Result != nil:
				m.Tool, m.Source = e.Result.Call.Tool, strings.TrimSpace(e.Result.Call.Tool+" "+e.Result.Call.Subject)
			case e.Role == provider.Assistant:
				m.Source = "you"
				for _, call := range e.Calls {
					if call.Name != tool.Recall { // or a search would find itself
						m.Text = strings.TrimSpace(m.Text + "\n" + call.Name + " " + call.Arguments)
					}
				}
			}
			if !yield(m, err) {
				return
			}
		}
	}
}
