// Package plugin is the daemon's record of a user's plugin packages. It lies outside the
// sandbox, so the hooks, servers and grants in it are those that the user was shown.
package plugin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"hearth/engine/config"
	"hearth/engine/extension"
	"hearth/engine/intercept"
	"hearth/engine/words"
	"hearth/workspace/edit"
	"hearth/workspace/wire"
)

const (
	format = 1
	// MaxPackages bounds a user's, and maxBytes the record of each.
	MaxPackages, maxBytes = 64, 512 << 10
)

// An Installed package is pinned to one version of its files.
type Installed struct {
	wire.Package
	Sidecar *extension.Manifest `json:"sidecar,omitempty"`
}

var folderName = regexp.MustCompile(`^\w{1,64}$`)

// New checks what a worker has fetched.
func New(p wire.Package) (Installed, error) {
	one := Installed{Package: p}
	one.Version, one.Description, one.Package.Sidecar = words.Line(p.Version), words.Line(p.Description), nil
	if raw, _ := json.Marshal(p); len(raw) > maxBytes || !folderName.MatchString(p.Folder) {
		return one, fmt.Errorf("its manifest, hooks and servers are over the limit of %d KB", maxBytes>>10)
	}
	for _, f := range p.Settings {
		layer := config.ParseSettings(config.Package, f.Path, f.Content)
		if f.Problem != "" {
			layer = config.Unreadable(config.Package, f.Path, f.Problem)
		}
		if err := layer.Blocker(); err != nil {
			return one, err
		}
	}
	if len(p.Sidecar) > 0 {
		strict := json.NewDecoder(bytes.NewReader(p.Sidecar))
		strict.DisallowUnknownFields() // a misspelt "required" must not go unnoticed
		err := strict.Decode(&one.Sidecar)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return one, fmt.Errorf("%s cannot be a JSON %s; docs/extensions.md has its form", strings.TrimSuffix("sidecar."+wrong.Field, "."), wrong.Value)
		}
		if err != nil {
			return one, fmt.Errorf("its sidecar is not as docs/extensions.md says: %s", strings.TrimPrefix(err.Error(), "json: "))
		}
	}
	if one.Sidecar != nil {
		return one, cmp.Or(wire.CheckPackage(p.Name), one.Sidecar.Check())
	}
	return one, wire.CheckPackage(p.Name)
}

// ShortPin returns as much of the pin as people need.
func (p Installed) ShortPin() string {
	return fmt.Sprintf("%.*s", strings.Index(p.Pin, ":")+1+12, p.Pin)
}

// Intercepts reports whether its sidecar may have a say at a point.
func (p Installed) Intercepts(at intercept.Point) bool {
	return p.Sidecar != nil && slices.Contains(p.Sidecar.Points, at)
}

// Root returns the package's folder in a worker's store.
func (p Installed) Root(store string) string { return path.Join(store, p.Folder) }

// Layers returns its hooks, servers and models as settings.
func (p Installed) Layers(store string) (layers []config.Layer) {
	for _, f := range p.Settings {
		layers = append(layers, config.ParseSettings(config.Package, "plugin:"+p.Name+"/"+f.Path, f.Content).Packaged(p.Name, p.Root(store)))
	}
	for _, skipped := range p.Skipped {
		// New refuses such a package, but a stored one may be from a release that did not.
		if problem, ok := strings.CutPrefix(skipped, "hooks, "); ok {
			message := fmt.Sprintf("it was installed without its hooks (%s); "+
				"run `plugin rm %s`, and add it again once it is mended", problem, p.Name)
			layers = append(layers, config.Blocked(config.Package, "plugin:"+p.Name, message))
		}
	}
	if p.Sidecar != nil {
		layers = append(layers, config.Layer{Source: config.Package}.Packaged(p.Name, "", p.Sidecar.Providers(p.Name)...))
	}
	return layers
}

// Contributions lists all that it adds, for people, and what of it cannot be used.
func (p Installed) Contributions() (lines, skipped []string) {
	lines, skipped = slices.Clone(p.Entries), slices.Clone(p.Skipped)
	for _, f := range p.Settings {
		l := config.ParseSettings(config.Package, f.Path, f.Content)
		for _, v := range l.Programs() {
			what := strings.NewReplacer("hooks.", "hook ", "plugins.", "MCP server ").Replace(v.Key)
			lines = append(lines, what+": "+v.Value)
		}
		skipped = append(skipped, l.Warnings...)
	}
	if p.Sidecar != nil {
		for _, line := range p.Sidecar.Describe() {
			lines = append(lines, "sidecar "+line)
		}
	}
	return lines, skipped
}

type record struct {
	Format   int         `json:"format"`
	Packages []Installed `json:"packages"`
}

// Load reads a record. There need be none.
func Load(file string) ([]Installed, error) {
	raw, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var r record
	if err == nil {
		err = json.Unmarshal(raw, &r)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the record of your plugin packages cannot be read, so tell an admin: %w", err)
	case r.Format > format:
		return nil, errors.New("the record of your plugin packages was written by a newer Hearth")
	}
	return r.Packages, nil
}

// Save replaces a record.
func Save(file string, all []Installed) error {
	slices.SortFunc(all, func(a, b Installed) int { return cmp.Compare(a.Name, b.Name) })
	raw, err := json.MarshalIndent(record{format, all}, "", "  ")
	if err != nil {
		return err
	}
	return edit.Save(file, raw, 0o600)
}
