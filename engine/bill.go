package engine

import (
	"bytes"
	"io"
	"net/http"
	"time"

	"hearth/engine/config"
	"hearth/engine/event"
	"hearth/engine/loop"
	"hearth/engine/provider"
)

const (
	// bytesPerToken is on the low side for prose and code, so an estimate errs high.
	bytesPerToken = 3
	// preamble is how many events a stream may send and still have produced
	// nothing: the reply's opening, and an error.
	preamble = 2
)

// Bill implements [loop.Session]. An attempt that the provider began to answer
// is never free, or stopping each reply just before its end would evade the caps.
func (t *turn) Bill(a loop.Attempt) (_ event.Usage, billed bool) {
	heard := t.heard
	t.heard = progress{}
	if a.Usage == nil && a.Reply == nil && heard.bytes == 0 && heard.events <= preamble {
		return event.Usage{}, false
	}
	bill := event.Usage{Model: t.model.Ref(), Tokens: a.Usage, Payer: t.payer(), Day: t.session.engine.opts.Timing.Now().Format(time.DateOnly)}
	if price := t.model.Price(); price != nil {
		tokens := a.Usage
		if tokens == nil {
			tokens, bill.Estimated = new(estimate(a, heard, t.state().Covered, *price)), true
		}
		bill.Cost = &event.Money{Amount: price.Cost(*tokens), Currency: price.Currency}
	}
	return bill, true
}

func (t *turn) payer() event.Payer { return payer(t.model.Provider, t.ownKey) }

// estimate guesses the tokens of an attempt that reported none. The first
// covered messages were in an earlier request, and count as cached.
func estimate(a loop.Attempt, heard progress, covered int, price config.Price) provider.Usage {
	head := a.Request.Head
	sent, cached := len(head.System)+len(head.Tools), 0
	for i, message := range a.Request.Messages {
		if sent += provider.Weight(message); i < covered {
			cached = sent
		}
	}
	if a.Reply != nil {
		for _, call := range a.Reply.Calls {
			heard.bytes += len(call.Name) + len(call.Arguments)
		}
	}
	u := provider.Usage{Prompt: sent / bytesPerToken, Hit: new(cached / bytesPerToken), Output: max(heard.bytes/bytesPerToken, heard.events)}
	if price.CacheWrite > price.Input {
		u.Written = u.Prompt - *u.Hit
	}
	return u
}

// progress is how much of a reply has arrived in one attempt.
type progress struct {
	bytes int // of text and reasoning
	// events are those of the stream. Each holds about a token or more, and
	// they are the only sign of a tool call that is still being written.
	events int
}

// A meter counts the server-sent events that pass through a transport. Bodies
// are read on the goroutine that makes the request, so the count needs no lock.
type meter struct {
	http.RoundTripper
	events *int
}

func (m meter) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := m.RoundTripper.RoundTrip(r)
	if err == nil && response.StatusCode == http.StatusOK {
		response.Body = meteredBody{response.Body, m.events}
	}
	return response, err
}

type meteredBody struct {
	io.ReadCloser
	events *int
}

func (b meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	for line := range bytes.Lines(p[:n]) {
		if bytes.HasPrefix(line, []byte("data:")) {
			*b.events++
		}
	}
	return n, err
}
