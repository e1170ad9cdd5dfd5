package config

import (
	"maps"
	"strconv"

	"hearth/engine/permit"
)

// addIf adds layers whole if they are trusted, and else only as far as they narrow.
func (c *Config) addIf(trusted bool, layers ...Layer) {
	for _, l := range layers {
		if l.onlyNarrows && !c.harmless(l, keyMode, l.values[keyMode].text) {
			l.values = nil
		}
		if !trusted {
			l = c.narrow(l)
		}
		c.add(l)
	}
}

// narrow returns l without what needs trust, which it notes in c.
func (c *Config) narrow(l Layer) Layer {
	l.values, l.rules = maps.Clone(l.values), maps.Clone(l.rules)
	for _, key := range inOrder(l.values) {
		if text := l.values[key].text; !c.harmless(l, key, text) {
			c.Withheld = append(c.Withheld, Value{key, text, l.Source})
			delete(l.values, key)
		}
	}
	c.Withheld = append(c.Withheld, l.ruleValues(keyAllow)...)
	delete(l.rules, keyAllow)
	for _, p := range l.providers {
		c.Withheld = append(c.Withheld, p.values()...)
	}
	c.Withheld = append(c.Withheld, l.Programs()...)
	c.WithheldServers = append(c.WithheldServers, l.servers...)
	c.withholdHooks(&l)
	l.providers, l.servers, l.hooks, l.noHooks = nil, nil, nil, false
	return l
}

// harmless reports whether l may set a key without trust. It lists those that
// may be, so that a new setting needs trust until someone decides otherwise.
func (c *Config) harmless(l Layer, key, text string) bool {
	switch key {
	case keyMode:
		return !permit.Mode(text).Freer(c.Mode)
	case keyMaxCost: // it may only be lowered, and zero is no limit
		amount, err := strconv.ParseFloat(text, 64)
		return err == nil && (c.MaxCost == 0 || amount > 0 && amount <= c.MaxCost)
	case keyEffort: // like the model, it decides what the user pays
		return text == c.Effort
	case keyModel:
		// Beside providers of its own, another name may mean one of those.
		return text == c.DefaultModel || len(l.providers) == 0 && c.isDefaultModel(text)
	}
	return false
}

func (c *Config) isDefaultModel(ref string) bool {
	named, err := c.find(ref)
	current, currentErr := c.find(c.DefaultModel)
	return err == nil && currentErr == nil && named.Ref() == current.Ref()
}
