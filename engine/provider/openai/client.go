// Package openai speaks the Chat Completions format, which DeepSeek and most
// other servers share. It is strict in what it sends and lenient in what it
// reads, since no two servers stream alike.
package openai

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"hearth/engine/provider"
	"hearth/engine/provider/sse"
)

func init() {
	provider.Register("openai", func(e provider.Endpoint) provider.Provider {
		c := &client{Endpoint: e}
		c.askUsage.Store(!e.Dialect.UsageUnasked)
		return c
	})
}

const (
	maxErrorBody = 64 << 10
	// drainTime is how long the end of a body may lag behind its [DONE]. A
	// connection is used again only if its last body was read to the end.
	drainTime = 100 * time.Millisecond
)

type client struct {
	provider.Endpoint
	// askUsage is whether to send stream_options. Most servers report no usage
	// without it, and the few that refuse it say so by name.
	askUsage atomic.Bool
}

// Stream implements [provider.Provider].
func (c *client) Stream(ctx context.Context, req provider.Request, emit func(provider.Delta)) (provider.Reply, *provider.Usage, error) {
	a := &assembly{emit: emit}
	err := c.attempt(ctx, req, a)
	if errors.Is(err, errUsageOptionRefused) {
		c.askUsage.Store(false)
		err = c.attempt(ctx, req, a)
	}
	if err != nil {
		if ctx.Err() != nil {
			return provider.Reply{}, a.usage(), context.Cause(ctx)
		}
		return provider.Reply{}, a.usage(), c.explain(err)
	}
	reply, err := a.reply()
	return reply, a.usage(), err
}

var errUsageOptionRefused = errors.New("the server refuses stream_options")

func (c *client) attempt(ctx context.Context, req provider.Request, a *assembly) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(c.Deadline, func() { cancel(fmt.Errorf("the reply took longer than the limit of %s", c.Deadline)) })
	defer deadline.Stop()
	silence := time.AfterFunc(c.Silence, func() { cancel(fmt.Errorf("the server sent nothing for %s", c.Silence)) })
	defer silence.Stop()

	askUsage := c.askUsage.Load()
	resp, err := c.post(ctx, c.body(req, askUsage))
	if err != nil {
		return causeOr(ctx, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
		failure := classify(resp.StatusCode, resp.Header, body)
		if askUsage && failure.Fault == provider.Refused && (bytes.Contains(body, []byte("stream_options")) || bytes.Contains(body, []byte("include_usage"))) {
			return errUsageOptionRefused
		}
		return failure
	}
	if err := read(bufio.NewReader(lively{resp.Body, silence, c.Silence}), a); err != nil {
		return causeOr(ctx, err)
	}
	deadline.Reset(drainTime)
	_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBody)
	return nil
}

func (c *client) post(ctx context.Context, body pieces) (*http.Response, error) {
	url := strings.TrimSuffix(strings.TrimRight(c.BaseURL, "/"), "/chat/completions") + "/chat/completions"
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return nil, &provider.Error{Fault: provider.WrongAddress, Message: err.Error()}
	}
	req.GetBody = func() (io.ReadCloser, error) {
		unread := append(pieces(nil), body...)
		return io.NopCloser(&unread), nil
	}
	req.Body, _ = req.GetBody()
	req.ContentLength = body.size()
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "text/event-stream")
	req.Header.Set("User-Agent", "hearth")
	if c.Key != "" {
		if strings.ContainsFunc(c.Key, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, &provider.Error{Fault: provider.Unauthorized, Message: "the key holds a space, a line break or another character that no key has"}
		}
		req.Header.Set("Authorization", "Bearer "+c.Key)
	}
	return c.Client.Do(req)
}

// read feeds a 200 response to a. Its first byte says what it is, because
// servers and proxies mislabel their bodies.
func read(r *bufio.Reader, a *assembly) error {
	first, err := r.Peek(1)
	for ; err == nil && bytes.ContainsAny(first, " \t\r\n"); first, err = r.Peek(1) {
		_, _ = r.Discard(1)
	}
	switch {
	case err != nil:
		return fmt.Errorf("the reply was cut off: %w", err)
	case first[0] == '<':
		page, _ := io.ReadAll(io.LimitReader(r, maxErrorBody))
		return &provider.Error{Fault: provider.Transient, Message: "a web page came instead of a reply: " + summarise(page)}
	case first[0] == '{': // an error, or a server that does not stream
		whole, err := io.ReadAll(io.LimitReader(r, sse.MaxEvent))
		if err != nil {
			return err
		}
		return a.add(whole)
	}
	for events := sse.NewReader(r); ; {
		event, err := events.Next()
		data := bytes.TrimSpace(event.Data)
		switch {
		case err != nil && a.finish != "":
			return nil // only the usage can be missing
		case errors.Is(err, sse.ErrTooLarge):
			return &provider.Error{Fault: provider.Refused, Message: err.Error()}
		case err != nil:
			return fmt.Errorf("the reply was cut off: %w", err)
		case string(data) == "[DONE]":
			return nil
		case event.Type == "error":
			return classify(0, nil, data)
		case len(data) > 0:
			if err := a.add(data); err != nil {
				return err
			}
		}
	}
}

// lively restarts a timer whenever bytes arrive.
type lively struct {
	r       io.Reader
	timer   *time.Timer
	silence time.Duration
}

func (l lively) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	l.timer.Reset(l.silence)
	return n, err
}

func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
