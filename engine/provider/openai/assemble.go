package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"hearth/engine/provider"
)

// maxReply bounds what one reply can make the daemon hold.
const maxReply = 16 << 20

// A chunk is one event of a stream, or a whole reply that was not streamed.
type chunk struct {
	Error   json.RawMessage `json:"error"`
	Usage   *usage          `json:"usage"`
	Timings *timings        `json:"timings"`
	Choices []struct {
		Delta   delta  `json:"delta"`
		Message delta  `json:"message"`
		Finish  string `json:"finish_reason"`
	} `json:"choices"`
}

type delta struct {
	Content          content           `json:"content"`
	Refusal          string            `json:"refusal"`
	ReasoningContent *string           `json:"reasoning_content"`
	Reasoning        *string           `json:"reasoning"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details"`
	ExtraContent     json.RawMessage   `json:"extra_content"`
	ToolCalls        []callDelta       `json:"tool_calls"`
}

// content is text, which a few servers send as a list of parts.
type content string

func (c *content) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		return json.Unmarshal(raw, (*string)(c))
	}
	var parts []struct {
		Text string `json:"text"`
	}
	err := json.Unmarshal(raw, &parts)
	var text strings.Builder
	for _, p := range parts {
		text.WriteString(p.Text)
	}
	*c = content(text.String())
	return err
}

// A thought is one of the text fields that reasoning arrives in.
type thought struct {
	strings.Builder
	seen bool
}

func (t *thought) add(piece *string) string {
	if piece == nil {
		return ""
	}
	t.seen = true
	t.WriteString(*piece)
	return *piece
}

// An assembly builds a reply from its chunks.
type assembly struct {
	emit func(provider.Delta)

	text, shownReasoning        strings.Builder
	reasoningContent, reasoning thought
	details                     []string
	extra                       json.RawMessage
	calls                       callList
	finish                      string
	size                        int
	reported                    *usage
	timings                     *timings
}

func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

func (a *assembly) add(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		// Quote far more than is shown: a key that was cut in two here would not be masked.
		return fmt.Errorf("the stream holds something that is not a reply: %.*q", maxErrorBody, data)
	}
	// A server that repeats its usage gives running totals: the last one counts.
	if c.Usage != nil && c.Usage.Prompt+c.Usage.Completion > 0 {
		a.reported = c.Usage
	}
	a.timings = cmp.Or(c.Timings, a.timings)
	if present(c.Error) {
		return classify(0, nil, data)
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	a.addDelta(choice.Delta)
	if a.size == 0 { // some servers end a stream by repeating all of it as a message
		a.addDelta(choice.Message)
	}
	a.finish = cmp.Or(choice.Finish, a.finish)
	if a.size > maxReply || len(a.calls) > maxCalls {
		return &provider.Error{Fault: provider.Refused, Message: fmt.Sprintf("the reply is over the limit of %d MB or %d tool calls", maxReply>>20, maxCalls)}
	}
	return nil
}

func (a *assembly) addDelta(d delta) {
	one, other := a.reasoningContent.add(d.ReasoningContent), a.reasoning.add(d.Reasoning)
	shown := provider.Delta{Text: string(d.Content) + d.Refusal, Reasoning: cmp.Or(one, other)}
	a.text.WriteString(shown.Text)
	a.shownReasoning.WriteString(shown.Reasoning)
	a.size += len(shown.Text) + max(len(one), len(other))
	for _, detail := range d.ReasoningDetails {
		a.details = append(a.details, string(detail))
		a.size += len(detail)
	}
	if present(d.ExtraContent) {
		a.extra = d.ExtraContent
	}
	for _, c := range d.ToolCalls {
		if len(a.calls) > maxCalls {
			break
		}
		a.calls.add(c)
		a.size += len(c.ID) + len(c.Function.Name) + len(c.Function.Arguments) + len(c.ExtraContent)
	}
	if shown != (provider.Delta{}) {
		a.emit(shown)
	}
}

// leakedMarkup is how DeepSeek's models write a call that the server failed to
// parse. Inside a code span it is only being talked about.
var leakedMarkup = regexp.MustCompile("(^|[^`])<[｜|]+(DSML|tool▁calls?▁begin)[｜|]")

func (a *assembly) reply() (provider.Reply, error) {
	r := provider.Reply{Text: a.text.String(), Reasoning: a.shownReasoning.String(), Replay: a.replay(), Finish: provider.Complete}
	switch a.finish {
	case "insufficient_system_resource", "aborted", "error":
		return provider.Reply{}, &provider.Error{Fault: provider.Transient, Message: "the server broke off the reply: " + a.finish}
	case "length":
		r.Finish = provider.Truncated
	case "content_filter":
		r.Finish = provider.Filtered
		return r, nil
	}
	r.Calls = a.calls.finish(r.Finish == provider.Truncated)
	switch {
	case len(r.Calls) > 0:
	case strings.TrimSpace(r.Text+r.Reasoning) == "":
		return provider.Reply{}, &provider.Error{Fault: provider.Empty, Message: "the reply was empty"}
	case leakedMarkup.MatchString(r.Text):
		r.Finish = provider.Markup
	}
	return r, nil
}

func (a *assembly) replay() provider.Fields {
	var fields provider.Fields
	if a.reasoningContent.seen {
		fields = append(fields, provider.Field{Name: "reasoning_content", Value: quote(a.reasoningContent.String())})
	}
	if a.reasoning.Len() > 0 {
		fields = append(fields, provider.Field{Name: "reasoning", Value: quote(a.reasoning.String())})
	}
	if len(a.details) > 0 {
		fields = append(fields, provider.Field{Name: "reasoning_details", Value: array(a.details)})
	}
	return append(fields, extraField(a.extra)...)
}

func extraField(raw json.RawMessage) provider.Fields {
	if raw == nil {
		return nil
	}
	return provider.Fields{{Name: "extra_content", Value: string(raw)}}
}
