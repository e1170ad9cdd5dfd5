// Package config reads Hearth's configuration: TOML in five layers, from the
// built-in presets up through the server's, the user's and the project's files
// to the command line. Every value remembers the layer that it came from, and
// every fault names its file and line.
package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hearth/engine/permit"
)

// A Config is the layers merged.
type Config struct {
	DefaultModel  string
	Effort        string
	Mode          permit.Mode
	Rules         permit.Rules
	Providers     []Provider
	Listen        string
	PublicAddress string

	Warnings []string
	// Withheld lists what the project's file asks for, but has not been trusted with.
	Withheld []Value

	chosen map[string]choice
	rules  []Value
}

// A choice is the value of a setting that holds.
type choice struct {
	value
	source Source
}

// A Value is one line of the configuration, as a person is shown it.
type Value struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Layer Source `json:"layer"`
}

// Layers are the layers above the built-in one.
type Layers struct {
	Server, User, Project, Flags Layer
	// Trusted says that the user has vouched for the project's file as it is.
	// Until then, since the agent can write it, it can only narrow permissions.
	Trusted bool
}

// Merge applies the layers in order.
func (ls Layers) Merge() *Config {
	c := &Config{chosen: map[string]choice{}}
	c.add(presets())
	c.add(ls.Server)
	c.add(ls.User)
	if !ls.Trusted {
		ls.Project = c.narrow(ls.Project)
	}
	c.add(ls.Project)
	c.add(ls.Flags)
	return c
}

func (c *Config) add(l Layer) {
	c.Warnings = append(c.Warnings, l.Warnings...)
	for _, s := range settings {
		if v, ok := l.values[s.key]; ok {
			s.apply(c, v.text)
			c.chosen[s.key] = choice{v, l.Source}
		}
	}
	c.Rules.Allow = append(c.Rules.Allow, l.rules[keyAllow]...)
	c.Rules.Ask = append(c.Rules.Ask, l.rules[keyAsk]...)
	c.Rules.Deny = append(c.Rules.Deny, l.rules[keyDeny]...)
	for _, key := range ruleKeys {
		c.rules = append(c.rules, l.ruleValues(key)...)
	}
	// A provider is replaced whole. Were fields merged, a higher layer could
	// send a lower one's key to another address.
	c.Providers = slices.DeleteFunc(c.Providers, func(p Provider) bool {
		return slices.ContainsFunc(l.providers, func(q Provider) bool { return q.Name == p.Name })
	})
	c.Providers = slices.Concat(l.providers, c.Providers)
}

// narrow returns l without what needs trust, which it notes in c.
func (c *Config) narrow(l Layer) Layer {
	l.values, l.rules = maps.Clone(l.values), maps.Clone(l.rules)
	withhold := func(key string) {
		c.Withheld = append(c.Withheld, Value{key, l.values[key].text, l.Source})
		delete(l.values, key)
	}
	if v, ok := l.values[keyMode]; ok && permit.Mode(v.text).Freer(c.Mode) {
		withhold(keyMode)
	}
	if v, ok := l.values[keyModel]; ok && len(l.providers) > 0 && v.text != c.DefaultModel {
		withhold(keyModel) // it may mean one of the providers below
	}
	c.Withheld = append(c.Withheld, l.ruleValues(keyAllow)...)
	delete(l.rules, keyAllow)
	for _, p := range l.providers {
		c.Withheld = append(c.Withheld, p.values()...)
	}
	l.providers = nil
	return l
}

func (l Layer) ruleValues(key string) []Value {
	var values []Value
	for _, rule := range l.rules[key] {
		values = append(values, Value{key, rule.String(), l.Source})
	}
	return values
}

func (p Provider) values() []Value {
	var values []Value
	prefix := "providers." + p.Name + "."
	for _, f := range providerFields {
		if text := f.show(p); text != "" && f.key != "name" {
			values = append(values, Value{prefix + f.key, text, p.Source})
		}
	}
	for _, model := range slices.Sorted(maps.Keys(p.Prices)) {
		price := p.Prices[model]
		values = append(values, Value{prefix + "prices." + model, price.String(), p.Source})
	}
	return values
}

// Values lists the whole configuration, with one entry for each rule.
func (c *Config) Values() []Value {
	var values []Value
	for _, s := range settings {
		values = append(values, Value{s.key, c.chosen[s.key].text, c.chosen[s.key].source})
		if s.key == keyMode {
			values = append(values, c.rules...)
		}
	}
	for _, p := range c.Providers {
		values = append(values, p.values()...)
	}
	return values
}

// Get returns the values at a key, or below it.
func (c *Config) Get(key string) ([]Value, error) {
	found, known := []Value{}, Keys()
	for _, v := range c.Values() {
		known = append(known, v.Key)
		if v.Key == key || strings.HasPrefix(v.Key, key+".") {
			found = append(found, v)
		}
	}
	if len(found) == 0 && !slices.Contains(known, key) {
		return nil, fmt.Errorf("there is no key %q; the nearest is %s", key, nearest(key, known))
	}
	return found, nil
}
