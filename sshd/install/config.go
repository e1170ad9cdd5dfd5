package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"hearth/deploy"
	"hearth/engine/config"
)

const configFile = deploy.DataDir + "/config.toml"

// A choice is a setting of the first config that a flag can make.
type choice struct {
	flag, key, value string
	of               func(*config.Config) string
}

func (o Options) choices() []choice {
	return []choice{
		{"--listen", "listen", o.Listen, func(c *config.Config) string { return c.Listen }},
		{"--public-address", "public_address", o.PublicAddress, func(c *config.Config) string { return c.PublicAddress }},
		{"--model", "default_model", o.Model, func(c *config.Config) string { return c.DefaultModel }},
	}
}

// planConfig returns the settings that the service will have. It plans a step only if there is no config yet.
func (h *Host) planConfig(opts Options) (*config.Config, []step, error) {
	text, found, err := h.read(configFile)
	if err != nil {
		return nil, nil, err
	}
	if found {
		settings, err := h.keptConfig(text, opts)
		return settings, nil, err
	}
	opts.Listen = cmp.Or(opts.Listen, ":22")
	// Nobody reads a service's warnings, so it is not to go without a sandbox unasked.
	text = switchOn(deploy.Config, "mode", config.SandboxNamespaces)
	for _, c := range opts.choices() {
		if c.value == "" {
			continue
		}
		text = switchOn(text, c.key, c.value)
		_, err := settingsOf(text)
		if placed, ok := errors.AsType[*config.Error](err); ok {
			err = errors.New(placed.Message) // its file is not written yet
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", c.flag, err)
		}
	}
	settings, err := settingsOf(text)
	return settings, []step{{"write " + configFile, func(ctx context.Context) error { return h.writeConfig(ctx, text) }}}, err
}

func (h *Host) keptConfig(text string, opts Options) (*config.Config, error) {
	settings, err := settingsOf(text)
	if err != nil {
		return nil, err
	}
	for _, c := range opts.choices() {
		if c.value != "" && c.value != c.of(settings) {
			return nil, fmt.Errorf("%s is for the first config, and %s is never overwritten; set %s = %q there, and restart the service", c.flag, configFile, c.key, c.value)
		}
	}
	for _, warning := range settings.Warnings {
		h.say("warning: %s", warning)
	}
	return settings, nil
}

func settingsOf(text string) (*config.Config, error) {
	layer, err := config.Parse(config.Server, configFile, []byte(text))
	if err != nil {
		return nil, err
	}
	settings := config.Layers{Server: layer}.Merge()
	_, err = settings.Model("")
	return settings, err
}

// switchOn gives a value to the first setting of that name that the example has commented out.
func switchOn(example, key, value string) string {
	before, after, _ := strings.Cut(example, "\n#"+key+" = ")
	_, after, _ = strings.Cut(after, "\n")
	return before + "\n" + key + " = " + strconv.Quote(value) + "\n" + after
}

func (h *Host) writeConfig(ctx context.Context, text string) error {
	owner, err := h.account(ctx, deploy.Account)
	if err != nil {
		return err
	}
	dir := h.at(deploy.DataDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Only the file: systemd hands the folder over, and all that is in it, when it finds that it is another's.
	give := func(f *os.File) error { return f.Chown(owner.uid, owner.gid) }
	return h.place(configFile, text, give, os.Link) // unlike a rename, a link replaces nothing
}
