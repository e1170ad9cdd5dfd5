// Package prompt turns a session's log into its next request, and keeps that
// request byte-stable so that the provider's cache stays warm.
//
// The prefix is rendered once and stored. After it, messages are only ever
// appended, each encoded once; news is told in notes at the tail. A hash chain
// over the encoded parts proves, at every request, that nothing has moved.
package prompt

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"hearth/engine/event"
	"hearth/engine/provider"
)

// A Conversation is the fold of a log into what the model has been sent. The
// zero value is that of an empty log.
type Conversation struct {
	Knowledge
	Model event.Model

	head     provider.Head
	messages []string
	chain    []string // chain[n] is the hash of the head and n messages
	last     *event.Request
	callIDs  map[string]bool

	size         int // of the head and messages, as provider.Weight counts it
	measuredSize int // the size that the provider counted as measured tokens
	measured     int
}

// Apply adds a stored event.
func (c *Conversation) Apply(e event.Event) {
	c.learn(e.Data)
	switch d := e.Data.(type) {
	case event.Prefix:
		c.restart(d.Model, d.Head)
	case event.Rewrite:
		c.restart(d.Model, d.Head)
	case event.Request:
		c.last = &d
	case event.Usage:
		if d.Tokens != nil {
			c.measured, c.measuredSize = d.Tokens.Prompt, c.size
		}
	case event.Forked: // it has the messages without their bills
		if d.Context > 0 {
			c.measured, c.measuredSize = d.Context, c.size
		}
	case event.Reply:
		for _, call := range d.Calls {
			c.callIDs[call.ID] = true
		}
	}
	for _, m := range e.Wire {
		c.messages = append(c.messages, m)
		c.chain = append(c.chain, link(c.chain[len(c.chain)-1], m))
		c.size += provider.Weight(m)
	}
}

func (c *Conversation) restart(m event.Model, head provider.Head) {
	c.Model, c.head, c.messages, c.last = m, head, nil, nil
	c.chain = []string{link(link(link("", head.Settings), head.System), head.Tools)}
	c.size, c.measured, c.measuredSize = len(head.System)+len(head.Tools), 0, 0
	if c.callIDs == nil {
		c.callIDs = map[string]bool{}
	}
}

func link(previous, part string) string {
	h := sha256.New()
	_, _ = io.WriteString(h, previous)
	_, _ = io.WriteString(h, part)
	return string(h.Sum(nil))
}

// Check reports an undeclared change: the last request is no longer a prefix of
// the conversation, though no rewrite lies between. That is always a bug, or a
// damaged log.
func (c *Conversation) Check() error {
	if last := c.last; last != nil && (last.Messages > len(c.messages) || c.hash(last.Messages) != last.Hash) {
		return fmt.Errorf("the first %d messages are no longer as they were last sent", last.Messages)
	}
	return nil
}

func (c *Conversation) hash(messages int) string {
	return hex.EncodeToString([]byte(c.chain[messages]))
}

// minOutput is the least room worth asking for. With less, the provider's own
// count decides whether the conversation fits.
const minOutput = 1024

// Next describes the next request, for a model with these limits. Zero is unknown.
func (c *Conversation) Next(window, maxOutput int) event.Request {
	r := event.Request{Messages: len(c.messages), Hash: c.hash(len(c.messages)), MaxTokens: maxOutput, Window: window}
	if window > 0 && maxOutput > 0 {
		// Some vendors count the output limit against the window. What they
		// have not measured is taken at a cautious two bytes a token.
		room := window - c.measured - (c.size-c.measuredSize)/2
		r.MaxTokens = min(maxOutput, max(room, minOutput))
	}
	return r
}

// Request returns the request that r describes. It shares the stored bytes.
func (c *Conversation) Request(r event.Request) provider.Request {
	return provider.Request{Head: c.head, Messages: slices.Clip(c.messages[:min(r.Messages, len(c.messages))]), MaxTokens: r.MaxTokens}
}

// Identify gives a fresh ID to each call that lacks one or repeats one.
func (c *Conversation) Identify(calls []provider.Call) []provider.Call {
	calls = slices.Clone(calls)
	for i, call := range calls {
		if call.ID == "" || c.callIDs[call.ID] || slices.ContainsFunc(calls[:i], func(other provider.Call) bool { return other.ID == call.ID }) {
			calls[i].ID = provider.NewCallID()
		}
	}
	return calls
}
