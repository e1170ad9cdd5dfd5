package engine

import (
	"context"
	"net"
	"net/http"
	"time"

	"hearth/engine/config"
	"hearth/engine/provider"
	"hearth/workspace"
	"hearth/workspace/panics"
)

func newTransport() *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute}, // a dead connection must not take every retry with it
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 30 * time.Second,
	}
}

// route returns the way to an address. The daemon dials only those that the server
// names; one that a user chose is dialled from where that user's commands run.
func (e *Engine) route(serversOwn bool, from workspace.Workspace) (_ *http.Transport, hangUp func()) {
	if serversOwn {
		return e.transport, func() {}
	}
	transport := newTransport()
	transport.DialContext = func(ctx context.Context, _, address string) (_ net.Conn, err error) {
		defer panics.AsError(&err) // net/http dials on a goroutine of its own
		return from.Dial(ctx, address)
	}
	return transport, transport.CloseIdleConnections
}

// A link is one user's line to a model, for one goroutine. It implements [loop.Model].
type link struct {
	model  config.Model
	ownKey bool // whether the model is reached with the user's key, not the server's
	hangUp func()

	provider provider.Provider
	now      func() time.Time
	sent     time.Time // when the last attempt was
	heard    progress  // in it
}

// dial opens a line to a model. The caller hangs up.
func (c Client) dial(m config.Model, from workspace.Workspace) (*link, error) {
	e, p := c.engine, m.Provider
	key, own, err := c.key(p)
	if err != nil {
		return nil, err
	}
	transport, hangUp := e.route(p.ServerOwned(), from)
	l := &link{model: m, ownKey: own, hangUp: hangUp, now: e.opts.Timing.Now}
	if p.Kind == provider.Extension {
		l.provider = c.extensionModel(p.Name, from.Name())
		return l, nil
	}
	l.provider, err = provider.Open(p.Kind, provider.Endpoint{
		BaseURL: p.BaseURL, Key: key, Dialect: m.Dialect(), Caching: m.Cache().Caching,
		Silence: e.opts.Timing.Silence, Deadline: e.opts.Timing.Deadline,
		Client: &http.Client{Transport: transport},
	})
	return l, err
}

// Stream makes one attempt at a request. emit may be nil.
func (l *link) Stream(ctx context.Context, r provider.Request, emit func(provider.Delta)) (provider.Reply, *provider.Usage, error) {
	l.sent, l.heard = l.now().UTC(), progress{}
	return l.provider.Stream(ctx, r, func(d provider.Delta) {
		l.heard.add(d)
		if emit != nil && d.Text+d.Reasoning != "" {
			emit(d)
		}
	})
}
