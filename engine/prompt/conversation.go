// Package prompt turns a session's log into its next request, and keeps that
// request byte-stable so that the provider's cache stays warm.
//
// The prefix is rendered once and stored. After it, messages are only ever
// appended, each encoded once; news is told in notes at the tail. A hash chain
// over the encoded parts proves, at every request, that nothing has moved.
package prompt

import (
	"slices"
	"time"

	"hearth/engine/event"
	"hearth/engine/gate"
	"hearth/engine/provider"
)

// A Conversation is the fold of a log into what the model has been sent. The
// zero value is that of an empty log.
type Conversation struct {
	Knowledge
	Gauge
	Model event.Model

	user, route string
	head        provider.Head
	messages    []string
	fingerprint fingerprint
	callIDs     map[string]bool
	origins     map[string]int // the weight of the messages from each
}

// Apply adds a stored event.
func (c *Conversation) Apply(e event.Event) {
	c.learn(e.Data)
	switch d := e.Data.(type) {
	case event.Prefix:
		c.user, c.route, c.callIDs = d.User, d.Route, map[string]bool{}
		c.restart(d.Model, d.Head)
	case event.Rewrite:
		c.restart(d.Model, d.Head)
	case event.Message:
		c.words += d.Said
	case event.Request:
		c.fingerprint.compare(d)
	case event.Usage:
		if d.Tokens != nil && d.Purpose == "" {
			c.measure(d.Tokens.Prompt)
		}
	case event.Forked: // it has the messages without their bills
		c.inherit(d.Measured)
	case event.Reply:
		c.step()
		for _, call := range d.Calls {
			c.callIDs[call.ID] = true
		}
	}
	for _, m := range e.Wire {
		c.messages = append(c.messages, m)
		c.fingerprint.add(m)
		weight := provider.Weight(m)
		if c.origins != nil {
			c.origins[originOf(e.Data, len(c.messages) == 1)] += weight
		}
		if c.size += weight; len(c.messages) == 1 {
			c.fixed = c.size
		}
	}
	if _, ok := e.Data.(event.Rewrite); ok {
		c.words = min(c.words, c.size-c.fixed)
	}
}

func (c *Conversation) restart(m event.Model, head provider.Head) {
	gauge := Gauge{size: weigh(head), words: c.words, density: c.density} // even another model's is a better guess than none
	c.Model, c.Gauge, c.head, c.messages, c.fingerprint = m, gauge, head, nil, fingerprintOf(head)
	c.origins = map[string]int{}
}

func weigh(head provider.Head) int { return len(head.System) + len(head.Tools) }

// Head returns what every request starts with.
func (c *Conversation) Head() provider.Head { return c.head }

// Parts returns the SHA-256 of each part of the conversation, in order.
func (c *Conversation) Parts() []Part { return c.fingerprint.parts() }

// Limits are those of a model. Zero is unknown.
type Limits struct {
	Window, MaxOutput int
	Lifetime          time.Duration // of its cache
}

// minOutput is the least room worth asking for. With less, the provider's own
// count decides whether the conversation fits.
const minOutput = 1024

// Next describes the next request. If the last one is no longer a prefix of the
// conversation, though no rewrite lies between, it says where they part. That is
// always a bug, or a damaged log.
func (c *Conversation) Next(l Limits) event.Request {
	r := event.Request{Messages: len(c.messages), MaxTokens: l.MaxOutput, Window: l.Window, Lifetime: l.Lifetime}
	r.Hash, r.Parts, r.Diverged = c.fingerprint.next()
	if l.Window > 0 && l.MaxOutput > 0 { // some vendors count the output limit against the window
		r.MaxTokens = min(l.MaxOutput, max(c.room(l.Window, c.size), minOutput))
	}
	return r
}

// Request returns the first n messages as a request, which shares the stored
// bytes. The first covered of them were in the last request that got a reply.
func (c *Conversation) Request(n, covered, maxTokens int) provider.Request {
	n = min(n, len(c.messages))
	// The mark after the context serves the user's other sessions. The one at
	// covered finds the last entry however many blocks have been added since.
	marks := slices.Compact([]int{1, max(min(covered, n), 1), n})
	return provider.Request{Head: c.head, Messages: slices.Clip(c.messages[:n]), MaxTokens: maxTokens, User: c.user, Route: c.route, Marks: marks}
}

// Aside returns a side request: the first n messages and one more from the user,
// who wants an answer of up to maxTokens. It reports false if the window has no room for one.
func (c *Conversation) Aside(n, covered int, text gate.Cleared, maxTokens, window int) (_ provider.Request, fits bool, _ error) {
	codec, err := codecOf(c.Model)
	if err != nil {
		return provider.Request{}, false, err
	}
	r := c.Request(n, covered, maxTokens)
	r.Messages = append(r.Messages, codec.Message(provider.Message{Role: provider.User, Text: text.String()}))
	r.Marks = slices.DeleteFunc(r.Marks, func(mark int) bool { return mark > max(covered, 1) }) // nothing would read a new entry
	if window > 0 {
		size := weigh(r.Head)
		for _, m := range r.Messages {
			size += provider.Weight(m)
		}
		r.MaxTokens = min(maxTokens, c.room(window, size))
	}
	return r, r.MaxTokens >= min(maxTokens, minOutput), nil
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
