package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hearth/engine/config"
	"hearth/engine/event"
	"hearth/engine/plugin"
	"hearth/workspace"
	"hearth/workspace/edit"
	"hearth/workspace/wire"
)

// userFile is how messages name a user's own layer, which they reach only through commands.
const userFile = "your config.toml"

// A Setup is the configuration that holds for a user in one workspace.
type Setup struct {
	Config *config.Config
	// Warnings are about files that this user can mend.
	Warnings []string
	// Faults are the Warnings that are about a line of a file.
	Faults []string
	// Files are those of the workspace and the home folder that hold settings.
	Files []string

	// project and home are the digests of those files' content, or "" where there is none.
	project, home string
	where         wire.Surroundings
	packages      []plugin.Installed
	reading       int64 // a later one has a greater number
}

const (
	// homeFolder stands for it where trust is kept by workspace.
	homeFolder       = "~"
	maxSettingsFiles = 64
)

// Setup reads the user's and the project's layers as they are now. A broken file,
// or a guard that would not hold, is an error: no turn may go on without it.
func (c Client) Setup(ctx context.Context, name string) (Setup, error) {
	s := Setup{reading: c.engine.readings.Add(1)}
	layers, err := c.layers()
	if err == nil {
		s.packages, err = c.Packages()
	}
	if err != nil {
		return Setup{}, err
	}
	if s.where, err = workspace.CallRetrying(ctx, c.Workspace(name), wire.Survey, wire.None{}); err != nil {
		return Setup{}, err
	}
	for _, p := range s.packages {
		layers.Packages = append(layers.Packages, p.Layers(s.where.Store)...)
	}
	if err := s.read(&layers, &c.engine.parsed); err != nil {
		return Setup{}, err
	}
	if layers.Trusted, err = c.trusts(ctx, name, s.project); err == nil && !layers.Trusted && s.where.Worktree {
		layers.Trusted, err = c.trusts(ctx, baseOf(name), s.project)
	}
	if err == nil {
		layers.HomeTrusted, err = c.trusts(ctx, homeFolder, s.home)
	}
	if err != nil {
		return Setup{}, err
	}
	s.Config = layers.Merge()
	if err := s.Config.Blocker(); err != nil {
		return Setup{}, err
	}
	s.Config.Rules = s.Config.Rules.Within(s.where.Dir, s.where.Home)
	for _, l := range slices.Concat(layers.Packages, []config.Layer{layers.User}, layers.HomeFiles, layers.ProjectFiles, []config.Layer{layers.Project}) {
		s.Warnings = append(s.Warnings, l.Warnings...)
	}
	if s.Faults = slices.Clip(s.Warnings); len(s.Config.Withheld) > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s has settings that need your trust; they are ignored until you run `%s trust -w %s`",
			strings.Join(s.Files, " or "), SSH, name))
	}
	if caveat := c.engine.opts.Caveat; caveat != "" && c.engine.opts.Workers.Host(c.user).Name == "" {
		s.Warnings = append(s.Warnings, caveat)
	}
	return s, nil
}

// read adds the layers of the files that the worker has found.
func (s *Setup) read(layers *config.Layers, parsed *config.SettingsCache) (err error) {
	where := s.where
	if where.ConfigError != "" {
		return errors.New(where.ConfigError)
	}
	note := func(digest *string, file string, content []byte) {
		s.Files = append(s.Files, file)
		*digest = fmt.Sprintf("%x", sha256.Sum256(slices.Concat([]byte(*digest+file+"\n"), content)))
	}
	if where.ConfigName != "" {
		note(&s.project, where.ConfigName, where.Config)
		layers.Project, err = config.Parse(config.Project, where.ConfigName, where.Config)
	}
	if len(where.Settings) > maxSettingsFiles {
		return fmt.Errorf("there are more files of settings than the limit of %d; remove some", maxSettingsFiles)
	}
	for _, f := range where.Settings {
		source, digest, files := config.Project, &s.project, &layers.ProjectFiles
		if inHome(f.Path) {
			source, digest, files = config.Home, &s.home, &layers.HomeFiles
		}
		switch {
		case f.Problem != "":
			*files = append(*files, config.Unreadable(source, f.Path, f.Problem))
		case f.GuardsOnly: // first, so that a file which is in use can be trusted with a freer mode
			*files = slices.Insert(*files, 0, config.ParseGuards(source, f.Path, f.Content))
		default:
			note(digest, f.Path, f.Content)
			*files = append(*files, parsed.Parse(source, f.Path, f.Content))
		}
	}
	return err
}

// inHome reports whether a file of settings is the home's, and not the project's.
func inHome(file string) bool { return strings.HasPrefix(file, homeFolder+"/") }

func (c Client) trusts(ctx context.Context, name, digest string) (bool, error) {
	if digest == "" {
		return false, nil
	}
	return c.engine.opts.Store.Trusted(ctx, c.user, name, digest)
}

// layers returns those that can be read without the user's worker.
func (c Client) layers() (config.Layers, error) {
	opts := c.engine.opts
	layers := config.Layers{Server: c.engine.server.Load().layer, Flags: opts.Flags, Confined: opts.Workers.Confined(c.user), Account: c.user}
	raw, err := c.UserConfig()
	if err == nil {
		layers.User, err = config.Parse(config.User, userFile, raw)
	}
	return layers, err
}

// check reports whether ref names a model, and one whose cost can be limited if it must be.
func (c Client) check(s Setup, ref string, maxCost float64) error {
	m, err := s.Config.Model(ref)
	if err != nil {
		return err
	}
	if maxCost > 0 && m.Price() == nil {
		return fmt.Errorf("%s has no price, so --max-cost cannot be kept; give it one under [[providers]], or leave the flag out", m.Ref())
	}
	// Without a key the prompt is still stored: its turn pauses, and goes on once there is one.
	if _, own, missing := c.key(m.Provider); missing == nil {
		_, err = c.capped(m, payer(m.Provider, own))
	}
	return err
}

// reachable returns the model that ref names and who would pay for it, or why it has no key.
func (c Client) reachable(s Setup, ref string) (config.Model, event.Payer, error) {
	m, err := s.Config.Model(ref)
	if err != nil {
		return m, "", err
	}
	_, own, err := c.key(m.Provider)
	return m, payer(m.Provider, own), err
}

// Ready returns the model that ref names, or the default one, and what keeps it from working.
func (c Client) Ready(ctx context.Context, s Setup, ref string) (config.Model, error) {
	m, who, err := c.reachable(s, ref)
	if err != nil {
		return m, NoModelError{err}
	}
	return m, c.withinCaps(ctx, m, who, reserved{})
}

// A NoModelError says that a model is not configured, or has no key.
type NoModelError struct{ error }

func (e NoModelError) Unwrap() error { return e.error }

// Runnable reports what would keep a session's turn from making a request, on
// the model that ref names or else on the session's own.
func (c Client) Runnable(ctx context.Context, id, ref string) error {
	summary, err := c.reach(ctx, id, prompting.with(event.Options{Model: ref}))
	if err != nil {
		return err
	}
	return c.asOwner(ctx, summary, func(owner Client, s Setup) error {
		_, err := owner.Ready(ctx, s, cmp.Or(ref, summary.Model))
		return err
	})
}

// Trust vouches for the content of the project's and the home's files that s was read from.
func (c Client) Trust(ctx context.Context, name string, s Setup) error {
	err := c.whileActive(func() (err error) {
		for place, digest := range map[string]string{name: s.project, homeFolder: s.home} {
			if digest != "" {
				err = errors.Join(err, c.engine.opts.Store.Trust(ctx, c.user, place, digest))
			}
		}
		return err
	})
	if err == nil {
		c.engine.opts.Audit.Info("trust", "user", c.user, "workspace", name)
	}
	return err
}

func (c Client) userConfigPath() string {
	return filepath.Join(c.engine.opts.UsersDir, c.user, "config.toml")
}

// UserConfig returns the user's own file, which is empty if they have none.
func (c Client) UserConfig() ([]byte, error) {
	raw, err := os.ReadFile(c.userConfigPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return raw, err
}

// SetConfig changes one key of the user's own layer.
func (c Client) SetConfig(key, value string) error {
	return c.changeConfig(func(raw []byte) ([]byte, error) { return config.Set(userFile, raw, key, value) })
}

// ImportConfig replaces the user's own layer, if the new one is valid, and returns its warnings.
func (c Client) ImportConfig(name string, raw []byte) ([]string, error) {
	layer, err := config.Parse(config.User, name, raw)
	if err != nil {
		return nil, err
	}
	return layer.Warnings, c.changeConfig(func([]byte) ([]byte, error) { return raw, nil })
}

func (c Client) allow(rule string) error {
	return c.changeConfig(func(raw []byte) ([]byte, error) { return config.Allow(userFile, raw, rule) })
}

func (c Client) changeConfig(change func([]byte) ([]byte, error)) error {
	c.engine.userConfig.Lock()
	defer c.engine.userConfig.Unlock()
	raw, err := c.UserConfig()
	if err != nil {
		return err
	}
	if raw, err = change(raw); err != nil {
		return err
	}
	return edit.Save(c.userConfigPath(), raw, 0o600)
}
