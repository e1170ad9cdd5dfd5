package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"hearth/engine/config"
	"hearth/engine/event"
	"hearth/engine/loop"
	"hearth/engine/provider"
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

// connect reads the configuration as it is now, and opens the session's model.
func (t *turn) connect(ctx context.Context) (_ loop.Model, hangUp func(), err error) {
	e, st := t.session.engine, t.state()
	setup, err := t.client.Setup(ctx, st.Workspace)
	if err != nil {
		return nil, nil, pauseFor(ctx, err)
	}
	t.where, t.effort = setup.where, setup.Config.Effort
	if err := cmp.Or(t.notice(setup.Warnings...), t.equip(setup)); err != nil {
		return nil, nil, err
	}
	if t.model, err = setup.Config.Model(st.NextModel()); err != nil {
		return nil, nil, paused("%v; resume takes --model", err)
	}
	p := t.model.Provider
	key, own, err := t.client.key(p)
	if err != nil {
		return nil, nil, pauseFor(ctx, err)
	}
	t.ownKey = own

	transport, hangUp := e.transport, func() {}
	if !p.ServerOwned() {
		// An address that a user chose is dialled from where that user's commands run.
		transport = newTransport()
		transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) { return t.workspace.Dial(ctx, address) }
		hangUp = transport.CloseIdleConnections
	}
	model, err := provider.Open(p.Kind, provider.Endpoint{
		BaseURL: p.BaseURL, Key: key, Dialect: t.model.Dialect(), Silence: e.opts.Timing.Silence, Deadline: e.opts.Timing.Deadline,
		// A redirect could take the key and the conversation anywhere.
		Client: &http.Client{
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport:     meter{transport, &t.heard.events},
		},
	})
	return model, hangUp, err
}

// pauseFor pauses a turn for a fault in its surroundings, unless it was cancelled.
func pauseFor(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return paused("%v", err)
}

// key returns the API key for a provider, and whether it is the user's own.
// The server's keys go only to endpoints that the server's operator named.
func (c Client) key(p config.Provider) (key string, own bool, err error) {
	if p.KeyName == "" {
		return "", false, nil
	}
	opts := c.engine.opts
	if key, err = opts.Secrets.Secret(c.user, p.KeyName); key != "" || err != nil {
		return key, true, err
	}
	if key = strings.TrimSpace(opts.Getenv(p.KeyName)); key != "" && p.ServerOwned() {
		return key, false, nil
	}
	return "", false, fmt.Errorf("there is no API key for %s; %s", p.Name, c.keyAdvice(p, "add one", false))
}

func (c Client) keyAdvice(p config.Provider, verb string, own bool) string {
	if p.KeyName == "" {
		return "name the secret that holds its key with api_key_env, in the " + string(p.Source) + " config"
	}
	advice := fmt.Sprintf("%s with `%s -t secret set %s`", verb, SSH, p.KeyName)
	switch {
	case own:
	case p.ServerOwned():
		advice += ", or restart the server with " + p.KeyName + " set"
	case p.Source == config.Builtin:
		advice += ", or have an admin name " + p.Name + " under [[providers]] in the server's config, to use the server's key"
	}
	return advice
}

// explain turns the end of a run into the end of its turn, in one line that
// says what to do.
func (t *turn) explain(err error) ending {
	if err == nil {
		return ending{status: event.Done}
	}
	if why, ok := errors.AsType[ending](err); ok {
		return why
	}
	failure, ok := errors.AsType[*provider.Error](err)
	if !ok {
		return failed("%v", err)
	}
	p := t.model.Provider
	switch failure.Fault {
	case provider.Unauthorized:
		return paused("%s refused the API key (%v); %s", p.Name, failure, t.client.keyAdvice(p, "set the right one", t.ownKey))
	case provider.Unpaid:
		return paused("the account at %s has no credit (%v); top it up, or %s", p.Name, failure, t.client.keyAdvice(p, "use another key", t.ownKey))
	case provider.UnknownModel:
		return paused("%s has no model %q (%v); correct it in the %s config, or resume with --model", p.Name, t.model.Name, failure, p.Source)
	case provider.WrongAddress:
		return paused("%s does not answer as a model's API (%v); check base_url of %s in the %s config", p.BaseURL, failure, p.Name, p.Source)
	case provider.Overflow:
		return paused("the conversation is too long for %s (%v); start a new session, or resume with a --model that has a larger window", t.model.Ref(), failure)
	case provider.Transient:
		return paused("%s is not available within the retry limit of %s (%v)", p.Name, t.session.engine.opts.Timing.Retry.Patience, failure)
	case provider.Empty:
		return failed("%s gave only empty replies", t.model.Ref())
	default:
		return failed("%s refused the request (%v)", p.Name, failure)
	}
}
