package prompt

import (
	"iter"

	"hearth/engine/event"
	"hearth/engine/provider"
)

func codecOf(m event.Model) (provider.Codec, error) {
	return provider.Open(m.Kind, provider.Endpoint{Dialect: m.Dialect})
}

// message returns the message that data adds to a conversation with m, if any.
func message(data event.Data, m event.Model) (provider.Message, bool) {
	switch d := data.(type) {
	case event.Prefix:
		return provider.Message{Role: provider.User, Text: d.Context}, true
	case event.Message:
		msg := provider.Message{Role: provider.User, Text: d.Text}
		if m.Images {
			msg.Images = d.Images
		}
		return msg, true
	case event.ToolResult:
		return provider.Message{Role: provider.Tool, Text: d.Text, CallID: d.Call.ID}, true
	case event.Reply:
		msg := provider.Message{Role: provider.Assistant, Text: d.Text, Calls: d.Calls, Replay: d.Replay}
		if d.Provider != m.Provider {
			msg.Calls, msg.Replay = nil, nil
			for _, call := range d.Calls {
				call.Replay = nil
				msg.Calls = append(msg.Calls, call)
			}
		}
		return msg, true
	}
	return provider.Message{}, false
}

// Encode returns the Wire of an event that is about to be appended. This is
// the one time that a message is encoded.
func (c *Conversation) Encode(data event.Data) ([]string, error) {
	model := c.Model
	if prefix, ok := data.(event.Prefix); ok {
		model = prefix.Model
	}
	msg, ok := message(data, model)
	if !ok {
		return nil, nil
	}
	codec, err := codecOf(model)
	if err != nil {
		return nil, err
	}
	return []string{codec.Message(msg)}, nil
}

// Rewrite encodes a whole log again, for another model or effort. The words
// stay as they were frozen.
func Rewrite(log iter.Seq2[event.Event, error], reason event.RewriteReason, to event.Model) (event.Event, error) {
	codec, err := codecOf(to)
	if err != nil {
		return event.Event{}, err
	}
	rewrite := event.Rewrite{Reason: reason, Model: to}
	var wire []string
	for e, err := range log {
		if err != nil {
			return event.Event{}, err
		}
		if p, ok := e.Data.(event.Prefix); ok {
			rewrite.Head = head(codec, to, p)
		}
		if msg, ok := message(e.Data, to); ok {
			wire = append(wire, codec.Message(msg))
		}
	}
	return event.Event{Data: rewrite, Wire: wire}, nil
}

func head(codec provider.Codec, m event.Model, p event.Prefix) provider.Head {
	return codec.Head(provider.Preamble{Model: m.Name, Effort: m.Effort, System: p.System, Tools: p.Tools})
}
