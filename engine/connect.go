package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"hearth/engine/config"
	"hearth/engine/event"
	"hearth/engine/provider"
	"hearth/workspace"
)

// configure reads the configuration as it is now.
func (t *turn) configure(ctx context.Context) error {
	setup, err := t.client.Setup(ctx, t.state().Workspace)
	if err != nil {
		return pauseFor(ctx, err)
	}
	return cmp.Or(t.notice(setup.Warnings...), t.equip(setup))
}

// connect opens the session's model. The caller hangs up.
func (t *turn) connect(ctx context.Context) error {
	model, err := t.config.Model(t.state().NextModel())
	if err != nil {
		return paused("%v; resume takes --model", err)
	}
	if t.link, err = t.client.dial(model, t.workspace); err != nil {
		return pauseFor(ctx, err)
	}
	return nil
}

// pauseFor pauses a turn for a fault in its surroundings, unless it was cancelled, or can wait for its host.
func pauseFor(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if workspace.Outage(err) != nil {
		return err
	}
	return paused("%v", err)
}

// key returns the API key for a provider, and whether it is the user's own.
// The server's keys go only to endpoints that the server's operator named.
func (c Client) key(p config.Provider) (key string, own bool, err error) {
	switch {
	case p.KeyName == "":
		return "", false, nil
	case c.trialKey != "":
		return c.trialKey, c.user != "", nil
	}
	opts := c.engine.opts
	if c.user != "" {
		if key, err = opts.Secrets.Secret(c.user, p.KeyName); key != "" || err != nil {
			return key, true, err
		}
	}
	if p.ServerOwned() {
		if key = strings.TrimSpace(opts.Getenv(p.KeyName)); key == "" {
			key, err = opts.Secrets.ServerSecret(p.KeyName)
		}
		if key != "" || err != nil {
			return key, false, err
		}
	}
	return "", false, fmt.Errorf("there is no API key for %s; %s", p.Name, c.keyAdvice(p, "add one", false))
}

func (c Client) keyAdvice(p config.Provider, verb string, own bool) string {
	if p.KeyName == "" {
		return "name the secret that holds its key with api_key_env, in the " + string(p.Source) + " config"
	}
	if c.user == "" {
		return "start the server with " + p.KeyName + " set to a good key"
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
	p := t.link.model.Provider
	switch failure.Fault {
	case provider.Unauthorized:
		return paused("%s refused the API key (%v); %s", p.Name, failure, t.client.keyAdvice(p, "set the right one", t.link.ownKey))
	case provider.Unpaid:
		return paused("the account at %s has no credit (%v); top it up, or %s", p.Name, failure, t.client.keyAdvice(p, "use another key", t.link.ownKey))
	case provider.UnknownModel:
		return paused("%s has no model %q (%v); correct it in the %s config, or resume with --model", p.Name, t.link.model.Name, failure, p.Source)
	case provider.WrongAddress:
		return paused("%s does not answer as a model's API (%v); check base_url of %s in the %s config", p.BaseURL, failure, p.Name, p.Source)
	case provider.Transient:
		return paused("%s is not available within the retry limit of %s (%v)", p.Name, t.session.engine.opts.Timing.Retry.Patience, failure)
	case provider.Empty:
		return failed("%s gave only empty replies", t.link.model.Ref())
	default:
		return failed("%s refused the request (%v)", p.Name, failure)
	}
}
