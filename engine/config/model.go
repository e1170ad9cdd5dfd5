package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hearth/engine/provider"
)

// A Model is one model of one provider.
type Model struct {
	Provider Provider
	Name     string
}

// Ref returns the model's full name, provider/model.
func (m Model) Ref() string { return m.Provider.Name + "/" + m.Name }

// Dialect returns the ways of the model's vendor.
func (m Model) Dialect() provider.Dialect { return vendors()[m.Provider.Vendor].Dialect }

// Images reports whether the model takes images.
func (m Model) Images() bool { return m.Provider.Images.Has(m.Name) }

// Price returns the model's price, or nil if it has none.
func (m Model) Price() *Price {
	if price, ok := m.Provider.Prices[m.Name]; ok {
		return &price
	}
	return m.Provider.Price
}

// Model finds the model that ref names: provider/model, a provider, or a model
// that some provider lists. An empty ref is the default model.
func (c *Config) Model(ref string) (Model, error) {
	if ref != "" {
		return c.find(ref)
	}
	m, err := c.find(c.DefaultModel)
	if err != nil {
		return m, c.chosen[keyModel].node.errorf("%v", err)
	}
	return m, nil
}

func (c *Config) find(ref string) (Model, error) {
	name, model, _ := strings.Cut(ref, "/")
	named := slices.IndexFunc(c.Providers, func(p Provider) bool { return p.Name == name })
	if named >= 0 {
		p := c.Providers[named]
		if model = cmp.Or(model, p.Default); model == "" {
			return Model{}, fmt.Errorf("the provider %q has no default model; name one, as in %s/MODEL", name, name)
		}
		return Model{p, model}, nil
	}
	var known []string
	for _, p := range c.Providers {
		if slices.Contains(p.Models, ref) {
			return Model{p, ref}, nil
		}
		known = append(known, p.Name)
		for _, model := range p.Models {
			known = append(known, model, p.Name+"/"+model)
		}
	}
	return Model{}, fmt.Errorf("no provider or model is named %q; the nearest is %s, or add one under [[providers]]", ref, nearest(ref, known))
}
