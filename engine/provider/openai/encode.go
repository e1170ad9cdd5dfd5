package openai

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"hearth/engine/provider"
)

// members builds the inside of a JSON object, in the order that it is added.
type members []string

func (m members) raw(name, value string) members { return append(m, quote(name)+":"+value) }
func (m members) text(name, text string) members { return m.raw(name, quote(text)) }
func (m members) list() string                   { return strings.Join(m, ",") }
func (m members) object() string                 { return "{" + m.list() + "}" }

func (m members) fields(fields provider.Fields) members {
	for _, f := range fields {
		m = m.raw(f.Name, f.Value)
	}
	return m
}

func array(items []string) string { return "[" + strings.Join(items, ",") + "]" }

func quote(text string) string {
	var out strings.Builder
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	_ = e.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

// Head implements [provider.Codec].
func (c *client) Head(p provider.Preamble) provider.Head {
	head := provider.Head{
		Settings: c.effort(members{}.text("model", p.Model), p.Effort).list(),
		System:   members{}.text("role", "system").text("content", p.System).object(),
	}
	var tools []string
	for _, t := range p.Tools {
		function := members{}.text("name", t.Name).text("description", t.Description).raw("parameters", string(t.Schema))
		tools = append(tools, members{}.text("type", "function").raw("function", function.object()).object())
	}
	if len(tools) > 0 {
		head.Tools = array(tools)
	}
	return head
}

func (c *client) effort(m members, effort string) members {
	switch style := c.Dialect.Effort; {
	case effort == "":
		return m
	case style == "thinking" && effort == "none":
		return m.raw("thinking", `{"type":"disabled"}`)
	case style == "thinking":
		m = m.raw("thinking", `{"type":"enabled"}`)
	case style == "object":
		return m.raw("reasoning", members{}.text("effort", effort).object())
	}
	return m.text("reasoning_effort", effort)
}

// Message implements [provider.Codec].
func (c *client) Message(msg provider.Message) string {
	m := members{}.text("role", string(msg.Role))
	if msg.Role == provider.Tool {
		m = m.text("tool_call_id", msg.CallID)
	}
	m = m.raw("content", contentOf(msg)).fields(msg.Replay)
	required := c.Dialect.ReasoningField
	if msg.Role == provider.Assistant && required != "" &&
		!slices.ContainsFunc(msg.Replay, func(f provider.Field) bool { return f.Name == required }) {
		m = m.text(required, "")
	}
	var calls []string
	for _, call := range msg.Calls {
		function := members{}.text("name", call.Name).text("arguments", call.Arguments)
		calls = append(calls, members{}.text("id", call.ID).text("type", "function").raw("function", function.object()).fields(call.Replay).object())
	}
	if len(calls) > 0 {
		m = m.raw("tool_calls", array(calls))
	}
	return m.object()
}

// contentOf is a string unless there are images: servers differ on null and on
// lists of parts, and all take "".
func contentOf(msg provider.Message) string {
	if len(msg.Images) == 0 {
		return quote(msg.Text)
	}
	var parts []string
	if msg.Text != "" {
		parts = append(parts, members{}.text("type", "text").text("text", msg.Text).object())
	}
	for _, image := range msg.Images {
		url := members{}.text("url", "data:"+image.MediaType+";base64,"+base64.StdEncoding.EncodeToString(image.Data))
		parts = append(parts, members{}.text("type", "image_url").raw("image_url", url.object()).object())
	}
	return array(parts)
}

// body returns the pieces of a request. Stored bytes are not copied, and what
// may differ between two requests comes last.
func (c *client) body(req provider.Request, askUsage bool) pieces {
	body := append(make(pieces, 0, 2*len(req.Messages)+8), "{", req.Head.Settings)
	if req.Head.Tools != "" {
		body = append(body, `,"tools":`, req.Head.Tools)
	}
	body = append(body, `,"messages":[`, req.Head.System)
	for _, m := range req.Messages {
		body = append(body, ",", m)
	}
	tail := members{}.raw("stream", "true")
	if askUsage {
		tail = tail.raw("stream_options", `{"include_usage":true}`)
	}
	if req.MaxTokens > 0 {
		tail = tail.raw(cmp.Or(c.Dialect.MaxTokensField, "max_tokens"), strconv.Itoa(req.MaxTokens))
	}
	return append(body, "],"+tail.list()+"}")
}

// pieces are read as one text. Reading consumes them.
type pieces []string

func (p pieces) size() (n int64) {
	for _, piece := range p {
		n += int64(len(piece))
	}
	return n
}

func (p *pieces) Read(buf []byte) (n int, err error) {
	for n < len(buf) {
		if len(*p) == 0 {
			return n, io.EOF
		}
		copied := copy(buf[n:], (*p)[0])
		n += copied
		if (*p)[0] = (*p)[0][copied:]; (*p)[0] == "" {
			*p = (*p)[1:]
		}
	}
	return n, nil
}
