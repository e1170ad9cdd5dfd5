package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"hearth/engine/config"
	"hearth/workspace"
	"hearth/workspace/edit"
)

// A ModelChoice is a default model, and the API key to keep for it if one is given.
type ModelChoice struct {
	config.Choice
	Key string
}

// ChooseModel tries a model and, only if it answers, makes it the user's default.
func (c Client) ChooseModel(ctx context.Context, choice ModelChoice) error {
	layers, err := c.layers()
	if err != nil {
		return err
	}
	change := func(raw []byte) ([]byte, error) { return config.Choose(config.User, userFile, raw, choice.Choice) }
	raw, err := c.UserConfig()
	if err == nil {
		raw, err = change(raw)
	}
	if err == nil {
		layers.User, err = config.Parse(config.User, userFile, raw)
	}
	if err == nil {
		err = c.audition(ctx, layers.Merge(), choice)
	}
	if err != nil {
		return err
	}
	return c.changeConfig(change)
}

// ChooseModel is the same for the server's layer and its key, and so for all users, at once. It is for admins.
func (e *Engine) ChooseModel(ctx context.Context, by string, choice ModelChoice) error {
	e.choosing.Lock()
	defer e.choosing.Unlock()
	file := e.opts.ServerFile
	raw, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if raw, err = config.Choose(config.Server, file, raw, choice.Choice); err != nil {
		return err
	}
	layer, err := config.Parse(config.Server, file, raw)
	if err != nil {
		return err
	}
	next := e.serverSettings(layer)
	if err := e.Client("").audition(ctx, next.Config, choice); err != nil {
		return err
	}
	if err := edit.Save(file, raw, 0o600); err != nil {
		return err
	}
	e.server.Store(next)
	e.opts.Audit.Info("model chosen", "user", by, "model", choice.Provider+"/"+choice.Model)
	return nil
}

// audition tries the default model of some settings, and keeps the key if it answers.
func (c Client) audition(ctx context.Context, cfg *config.Config, choice ModelChoice) error {
	m, err := cfg.Model("")
	switch {
	case err != nil:
		return err
	case m.Provider.Name != choice.Provider || m.Name != choice.Model:
		return fmt.Errorf("the server was started with --model %s, which overrides any default; start it without, or choose that", m.Ref())
	}
	c.trialKey = strings.TrimSpace(choice.Key)
	if name := m.Provider.KeyName; c.user == "" && c.trialKey != "" && strings.TrimSpace(c.engine.opts.Getenv(name)) != "" {
		return fmt.Errorf("the server was started with %s, which overrides a key that is pasted; change it there", name)
	}
	if f := c.try(ctx, m, c.Workspace(workspace.Main))[0]; f.Level != Fine {
		if f.Code == "provider.unreachable" && !m.Provider.ServerOwned() && c.engine.opts.Workers.Confined(c.user) {
			f.Text += ". It is dialled from your sandbox, where localhost is not the host's"
		}
		return cmp.Or(context.Cause(ctx), errors.New(f.Text))
	}
	switch {
	case c.trialKey == "":
		return nil
	case c.user == "":
		return c.engine.opts.Secrets.SetServerSecret(m.Provider.KeyName, c.trialKey)
	}
	return c.engine.opts.Secrets.SetSecret(c.user, m.Provider.KeyName, c.trialKey)
}
