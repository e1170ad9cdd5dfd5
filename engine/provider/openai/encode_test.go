package openai

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"hearth/engine/provider"
)

var deepSeek = provider.Dialect{Effort: "thinking", ReasoningField: "reasoning_content", UsageUnasked: true}

// sent returns the body that a server receives for a conversation.
func sent(t *testing.T, d provider.Dialect, preamble provider.Preamble, maxTokens int, messages ...provider.Message) string {
	var body []byte
	e := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ = io.ReadAll(r.Body); r.ContentLength != int64(len(body)) {
			t.Errorf("Content-Length is %d for %d bytes", r.ContentLength, len(body))
		}
		flush(w, say("a")+stop)
	})
	e.Dialect = d
	p := open(t, e)
	req := provider.Request{Head: p.Head(preamble), MaxTokens: maxTokens}
	for _, m := range messages {
		req.Messages = append(req.Messages, p.Message(m))
	}
	try(t, p, req)
	return string(body)
}

func TestEachDialectGetsOnlyItsOwnFields(t *testing.T) {
	const usage = `,"stream_options":{"include_usage":true}`
	for _, c := range []struct {
		dialect    provider.Dialect
		effort     string
		maxTokens  int
		head, tail string
	}{
		{provider.Dialect{}, "", 0, "", usage},
		{provider.Dialect{}, "low", 9, `,"reasoning_effort":"low"`, usage + `,"max_tokens":9`},
		{provider.Dialect{MaxTokensField: "max_completion_tokens"}, "none", 9, `,"reasoning_effort":"none"`, usage + `,"max_completion_tokens":9`},
		{provider.Dialect{Effort: "object"}, "high", 0, `,"reasoning":{"effort":"high"}`, usage},
		{deepSeek, "", 9, "", `,"max_tokens":9`},
		{deepSeek, "max", 0, `,"thinking":{"type":"enabled"},"reasoning_effort":"max"`, ""},
		{deepSeek, "none", 0, `,"thinking":{"type":"disabled"}`, ""},
	} {
		got := sent(t, c.dialect, provider.Preamble{Model: "m", Effort: c.effort, System: "s"}, c.maxTokens)
		if want := `{"model":"m"` + c.head + `,"messages":[{"role":"system","content":"s"}],"stream":true` + c.tail + "}"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAConversationIsSentAsExactlyTheseBytes(t *testing.T) {
	got := sent(t, deepSeek,
		provider.Preamble{Model: "m", System: "s", Tools: []provider.ToolSpec{{Name: "ls", Description: "List", Schema: []byte(`{"z":1,"a":2}`)}}}, 0,
		provider.Message{Role: provider.User, Text: "<a> & \"é\"\n\x1b\xff"},
		provider.Message{Role: provider.Assistant, Calls: []provider.Call{{ID: "c", Name: "ls", Arguments: `{"z": 1}`, Invalid: "not sent"}}},
		provider.Message{Role: provider.Tool, CallID: "c"},
		provider.Message{Role: provider.Assistant, Text: "ok", Replay: provider.Fields{{Name: "reasoning_content", Value: `"hm"`}}},
	)
	want := `{"model":"m","tools":[{"type":"function","function":{"name":"ls","description":"List","parameters":{"z":1,"a":2}}}],` +
		`"messages":[{"role":"system","content":"s"},` +
		`{"role":"user","content":"<a> & \"é\"\n\u001b\ufffd"},` +
		`{"role":"assistant","content":"","reasoning_content":"","tool_calls":[{"id":"c","type":"function","function":{"name":"ls","arguments":"{\"z\": 1}"}}]},` +
		`{"role":"tool","tool_call_id":"c","content":""},` +
		`{"role":"assistant","content":"ok","reasoning_content":"hm"}],"stream":true}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestImagesFollowTheTextAsDataURLs(t *testing.T) {
	images := []provider.Image{{MediaType: "image/png", Data: []byte("\xfb\xff")}, {MediaType: "image/jpeg", Data: []byte("abc")}}
	const parts = `{"type":"image_url","image_url":{"url":"data:image/png;base64,+/8="}},` +
		`{"type":"image_url","image_url":{"url":"data:image/jpeg;base64,YWJj"}}`
	for text, want := range map[string]string{"": parts, "look": `{"type":"text","text":"look"},` + parts} {
		got := open(t, provider.Endpoint{}).Message(provider.Message{Role: provider.User, Text: text, Images: images})
		if want = `{"role":"user","content":[` + want + `]}`; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAnyFormOfBaseURLReachesTheSamePath(t *testing.T) {
	for _, c := range []struct{ path, key, want string }{
		{"", "", "POST /chat/completions "},
		{"/v1", key, "POST /v1/chat/completions Bearer " + key},
		{"/v1/", "", "POST /v1/chat/completions "},
		{"/v1/chat/completions", "", "POST /v1/chat/completions "},
	} {
		e := serve(t, func(w http.ResponseWriter, r *http.Request) {
			flush(w, say(r.Method+" "+r.URL.Path+" "+r.Header.Get("Authorization"))+stop)
		})
		e.BaseURL, e.Key = e.BaseURL+c.path, c.key
		if got := try(t, open(t, e), request).reply.Text; got != c.want {
			t.Errorf("%q: got %q", c.path, got)
		}
	}
}

func TestPiecesReadAsOneText(t *testing.T) {
	p := pieces{"", "ab", "", strings.Repeat("c", 5000), "d", ""}
	want := []byte(strings.Join(p, ""))
	if err := iotest.TestReader(&p, want); err != nil {
		t.Error(err)
	}
}
