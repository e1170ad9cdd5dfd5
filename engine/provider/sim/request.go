package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// A Request is what a client sent, and what the server made of it.
type Request struct {
	Model    string    `json:"model"`
	Messages []Message `json:"messages"`
	Tools    []Tool    `json:"tools"`
	Thinking struct {
		Type string `json:"type"`
	} `json:"thinking"`
	Effort         string          `json:"reasoning_effort"`
	ToolChoice     json.RawMessage `json:"tool_choice"`
	ResponseFormat json.RawMessage `json:"response_format"`
	MaxTokens      *int            `json:"max_tokens"`
	Stream         bool            `json:"stream"`
	StreamOptions  json.RawMessage `json:"stream_options"`
	UserID         string          `json:"user_id"`

	Number       int    `json:"-"` // from 1, in order of arrival
	Body         []byte `json:"-"`
	Refusal      string `json:"-"` // the message of its 400, if it got one
	PromptTokens int    `json:"-"`
	HitTokens    int    `json:"-"`
}

// A Message is one entry of a conversation. Nil fields were null or absent.
type Message struct {
	Role      string     `json:"role"`
	Content   *string    `json:"content"`
	Reasoning *string    `json:"reasoning_content,omitempty"`
	Calls     []ToolCall `json:"tool_calls,omitempty"`
	CallID    string     `json:"tool_call_id,omitempty"`
	Images    []Image    `json:"-"`
}

// A ToolCall is a call in an assistant's message.
type ToolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function Function `json:"function"`
}

// A Function is a call's tool and arguments.
type Function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// A Tool is a function that the model may call.
type Tool struct {
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

// Text returns the message's content, without its images.
func (m Message) Text() string {
	if m.Content == nil {
		return ""
	}
	return *m.Content
}

// Last returns the conversation's last message.
func (r *Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Step counts the replies that the conversation already holds. A script that
// goes by it answers a request that is sent again as it did the first time.
func (r *Request) Step() int {
	n := 0
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			n++
		}
	}
	return n
}

// Said returns the text of all the messages with this role.
func (r *Request) Said(role string) string {
	var all strings.Builder
	for _, m := range r.Messages {
		if m.Role == role {
			all.WriteString(m.Text() + "\n")
		}
	}
	return all.String()
}

// Extends reports why r is not previous with messages added, byte for byte as sent.
func (r *Request) Extends(previous *Request) error {
	var before, after struct {
		Tools    json.RawMessage   `json:"tools"`
		Messages []json.RawMessage `json:"messages"`
	}
	if err := errors.Join(json.Unmarshal(previous.Body, &before), json.Unmarshal(r.Body, &after)); err != nil {
		return err
	}
	switch {
	case r.Model != previous.Model || r.Effort != previous.Effort || r.Thinking != previous.Thinking:
		return errors.New("the model or its effort changed")
	case !bytes.Equal(before.Tools, after.Tools):
		return errors.New("the tools changed")
	case !bytes.Equal(r.ToolChoice, previous.ToolChoice) || !bytes.Equal(r.ResponseFormat, previous.ResponseFormat) || r.UserID != previous.UserID:
		return errors.New("tool_choice, response_format or user_id changed")
	case len(after.Messages) < len(before.Messages):
		return fmt.Errorf("%d messages shrank to %d", len(before.Messages), len(after.Messages))
	}
	for i, m := range before.Messages {
		if !bytes.Equal(m, after.Messages[i]) {
			return fmt.Errorf("message %d changed from %.300s to %.300s", i, m, after.Messages[i])
		}
	}
	return nil
}

func (r *Request) thinking() bool { return r.Thinking.Type != "disabled" && r.Effort != "none" }

func (r *Request) effort() string {
	switch r.Effort {
	case "minimal", "low":
		return "low"
	case "max", "ultra":
		return "max"
	}
	return "high"
}

// choice returns tool_choice as a word, or as the name of the tool that it forces.
func (r *Request) choice() (word, forced string) {
	var named Tool
	if json.Unmarshal(r.ToolChoice, &word) != nil && json.Unmarshal(r.ToolChoice, &named) == nil {
		forced = named.Function.Name
	}
	return word, forced
}

// keepsReasoning reports whether tools are offered, and so past reasoning is kept.
func (r *Request) keepsReasoning() bool {
	word, _ := r.choice()
	return len(r.Tools) > 0 && word != "none"
}
