package config

import (
	_ "embed" // for the presets
	"net/url"
	"slices"
	"sync"

	"github.com/BurntSushi/toml"

	"hearth/engine/provider"
)

var (
	//go:embed presets.toml
	presetsFile []byte
	//go:embed vendors.toml
	vendorsFile string

	builtin     Layer
	builtinOnce sync.Once
)

// presets returns the built-in layer. It is read on first use, when providers
// and tools have registered themselves.
func presets() Layer {
	builtinOnce.Do(func() { builtin = mustParse(presetsFile) })
	return builtin
}

// confinedPresets returns the defaults that differ where commands run in a sandbox.
var confinedPresets = sync.OnceValue(func() Layer { return mustParse([]byte(`permissions.mode = "auto"`)) })

func mustParse(raw []byte) Layer {
	l, err := Parse(Builtin, "presets.toml", raw)
	if err != nil {
		panic(err)
	}
	return l
}

type vendor struct {
	Hosts []string `toml:"hosts"`
	provider.Dialect
}

var vendors = sync.OnceValue(func() (all map[string]vendor) {
	if _, err := toml.Decode(vendorsFile, &all); err != nil {
		panic(err)
	}
	return all
})

// vendorOf returns the vendor whose host is in baseURL, or "".
func vendorOf(baseURL string) string {
	if u, err := url.Parse(baseURL); err == nil {
		for name, v := range vendors() {
			if slices.Contains(v.Hosts, u.Hostname()) {
				return name
			}
		}
	}
	return ""
}
