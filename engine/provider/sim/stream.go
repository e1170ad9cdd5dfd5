package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

// pieceRunes is how much text one chunk carries.
const pieceRunes = 8

type chunk struct {
	Object  string    `json:"object,omitempty"`
	Choices []choice  `json:"choices,omitempty"`
	Usage   *usage    `json:"usage,omitempty"`
	Error   *apiError `json:"error,omitempty"`
}

type choice struct {
	Index   int      `json:"index"`
	Delta   *delta   `json:"delta,omitempty"`
	Message *Message `json:"message,omitempty"`
	Finish  *string  `json:"finish_reason"`
}

// In a delta, the text field that is not in use is null.
type delta struct {
	Role      string      `json:"role,omitempty"`
	Content   *string     `json:"content"`
	Reasoning *string     `json:"reasoning_content"`
	Calls     []callDelta `json:"tool_calls,omitempty"`
}

type callDelta struct {
	Index    int           `json:"index"`
	ID       string        `json:"id,omitempty"`
	Type     string        `json:"type,omitempty"`
	Function functionDelta `json:"function"`
}

type functionDelta struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

type usage struct {
	Prompt        int `json:"prompt_tokens"`
	Completion    int `json:"completion_tokens"`
	Total         int `json:"total_tokens"`
	Hit           int `json:"prompt_cache_hit_tokens"`
	Miss          int `json:"prompt_cache_miss_tokens"`
	PromptDetails struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

func bill(r *Request, answer Message) *usage {
	u := &usage{Prompt: r.PromptTokens, Hit: r.HitTokens, Miss: r.PromptTokens - r.HitTokens, Completion: tokens(answer.render(true))}
	u.Total, u.PromptDetails.Cached = u.Prompt+u.Completion, u.Hit
	if answer.Reasoning != nil {
		u.CompletionDetails.Reasoning = tokens(*answer.Reasoning)
	}
	return u
}

// respond sends an answer. It calls whole just before an intact one ends.
func respond(ctx context.Context, w http.ResponseWriter, r *Request, reply Reply, answer Message, whole func()) {
	finish := reply.Finish
	switch {
	case reply.Fault == ProxyPage:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusBadGateway)
		_, _ = io.WriteString(w, "<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>")
		return
	case finish == "" && len(answer.Calls) > 0:
		finish = "tool_calls"
	case finish == "":
		finish = "stop"
	}
	if !r.Stream {
		whole()
		_ = json.NewEncoder(w).Encode(chunk{Object: "chat.completion", Choices: []choice{{Message: &answer, Finish: &finish}}, Usage: bill(r, answer)})
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, ": keep-alive\n\n")
	all := deltas(answer)
	half := (len(all) + 1) / 2
	if !sendAll(ctx, w, all[:half], reply.Pace) || reply.Hold != nil && !wait(ctx, reply.Hold) {
		return
	}
	switch reply.Fault {
	case Drop:
		panic(http.ErrAbortHandler)
	case EarlyEnd:
		return
	case Silence:
		<-ctx.Done()
		return
	case ErrorObject:
		send(w, chunk{Error: &apiError{Message: "Internal Server Error", Type: "internal_error", Code: "internal_error"}})
		return
	case Overloaded:
		finish = "insufficient_system_resource"
	default:
		if !sendAll(ctx, w, all[half:], reply.Pace) {
			return
		}
		whole()
	}
	send(w, chunk{Object: "chat.completion.chunk", Choices: []choice{{Delta: &delta{Content: new("")}, Finish: &finish}}, Usage: bill(r, answer)})
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}

func deltas(answer Message) []delta {
	all := []delta{{Role: "assistant"}}
	if answer.Reasoning != nil {
		all[0].Reasoning = new("")
		for _, piece := range split(*answer.Reasoning) {
			all = append(all, delta{Reasoning: &piece})
		}
	}
	for _, piece := range split(answer.Text()) {
		all = append(all, delta{Content: &piece})
	}
	for i, c := range answer.Calls {
		all = append(all, delta{Calls: []callDelta{{i, c.ID, c.Type, functionDelta{Name: c.Function.Name}}}})
		for _, piece := range split(c.Function.Arguments) {
			all = append(all, delta{Calls: []callDelta{{Index: i, Function: functionDelta{Arguments: piece}}}})
		}
	}
	return all
}

func split(text string) []string {
	var pieces []string
	for piece := range slices.Chunk([]rune(text), pieceRunes) {
		pieces = append(pieces, string(piece))
	}
	return pieces
}

func sendAll(ctx context.Context, w http.ResponseWriter, deltas []delta, pace time.Duration) bool {
	for _, d := range deltas {
		send(w, chunk{Object: "chat.completion.chunk", Choices: []choice{{Delta: &d}}})
		if pace > 0 && !wait(ctx, time.After(pace)) {
			return false
		}
	}
	return true
}

func send(w http.ResponseWriter, c chunk) {
	data, _ := json.Marshal(c) // its types always encode
	_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}

func wait[T any](ctx context.Context, ready <-chan T) bool {
	select {
	case <-ready:
		return true
	case <-ctx.Done():
		return false
	}
}
