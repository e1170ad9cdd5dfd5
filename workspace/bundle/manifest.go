package bundle

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"hearth/workspace/charset"
	"hearth/workspace/edit"
	"hearth/workspace/wire"
)

const (
	maxFileBytes = 256 << 10 // of a manifest, or a file of hooks or servers
	maxPaths     = 64        // in one of a manifest's lists
)

var manifestNames = []string{"hearth-plugin.json", ".claude-plugin/plugin.json"}

type manifest struct {
	Name, Version, Description string
	// Each of these is a path or a list of them. Hooks and MCPServers may be written out instead.
	Skills, Commands, Agents, Hooks, MCPServers json.RawMessage
	Sidecar                                     json.RawMessage
}

// A reading is one of a package in its folder.
type reading struct {
	wire.Package
	dir      string
	manifest string // its name
}

// Read returns what the package in a folder contributes. It links the entries that the
// manifest names into the folders where others are, so that a library need know only those.
// name serves if no manifest gives one.
func Read(dir, name string) (wire.Package, error) {
	r := reading{dir: dir}
	m, err := r.readManifest()
	if err != nil {
		return wire.Package{}, err
	}
	r.Name, r.Version, r.Description, r.Sidecar = strings.ToLower(cmp.Or(m.Name, name)), m.Version, m.Description, m.Sidecar
	if err := wire.CheckPackage(r.Name); err != nil {
		return wire.Package{}, fmt.Errorf("%s: %w", r.manifest, err)
	}
	r.link("skills", m.Skills)
	r.link("commands", m.Commands)
	r.link("agents", m.Agents)
	r.settings("hooks", "hooks/hooks.json", m.Hooks)
	r.settings("mcpServers", ".mcp.json", m.MCPServers)
	return r.Package, nil
}

func (r *reading) load(name string) ([]byte, error) {
	if _, err := os.Stat(filepath.Join(r.dir, name)); err != nil {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	raw, err := edit.Load(filepath.Join(r.dir, name), name, maxFileBytes)
	return []byte(charset.Text(raw)), err
}

func (r *reading) readManifest() (m manifest, _ error) {
	for _, r.manifest = range manifestNames {
		raw, err := r.load(r.manifest)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return m, err
		}
		err = json.Unmarshal(raw, &m)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return m, fmt.Errorf("%s: %s cannot be a JSON %s", r.manifest, strings.ToLower(cmp.Or(wrong.Field, "the file")), wrong.Value)
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line := 1 + strings.Count(string(raw[:max(syntax.Offset-1, 0)]), "\n")
			return m, fmt.Errorf("%s:%d: %w; JSON has no comments and no trailing commas", r.manifest, line, err)
		}
		return m, err
	}
	for _, usual := range []string{"skills", "commands", "agents", "hooks/hooks.json", ".mcp.json"} { // Claude Code needs no manifest
		if _, err := os.Stat(filepath.Join(r.dir, usual)); err == nil && len(r.nested()) == 0 {
			return m, nil
		}
	}
	if within := r.nested(); len(within) > 0 {
		return m, fmt.Errorf("it holds several packages; choose one with --dir: %s", strings.Join(within, ", "))
	}
	return m, fmt.Errorf("it has no %s; `plugin new NAME` makes a package to start from", strings.Join(manifestNames, " and no "))
}

// nested returns the packages further down, as a marketplace has them.
func (r *reading) nested() (dirs []string) {
	for _, name := range manifestNames {
		for _, depth := range []string{"*/", "*/*/"} {
			found, _ := fs.Glob(os.DirFS(r.dir), depth+name)
			for _, path := range found {
				dirs = append(dirs, strings.TrimSuffix(path, "/"+name))
			}
		}
	}
	return dirs[:min(len(dirs), maxPaths)]
}

func (r *reading) skip(key string, why error) {
	r.Skipped = append(r.Skipped, fmt.Sprintf("%s, in %s: %.300v", key, r.manifest, why))
}

// paths returns those in one of a manifest's values that are inside the package.
func (r *reading) paths(key string, value json.RawMessage) (inside []string) {
	all := []string{""}
	if value == nil || string(value) == "null" {
		return nil
	}
	if json.Unmarshal(value, &all[0]) != nil && json.Unmarshal(value, &all) != nil || len(all) > maxPaths {
		r.skip(key, fmt.Errorf("it must be a path, or a list of up to %d", maxPaths))
		return nil
	}
	for _, path := range all {
		path = filepath.Clean(strings.TrimPrefix(path, "${CLAUDE_PLUGIN_ROOT}/"))
		if _, err := os.Stat(filepath.Join(r.dir, path)); err != nil || !filepath.IsLocal(path) {
			r.skip(key, fmt.Errorf("the package has no %s", path))
			continue
		}
		inside = append(inside, path)
	}
	return inside
}

func (r *reading) link(shelf string, value json.RawMessage) {
	for _, path := range r.paths(shelf, value) {
		if top, _, _ := strings.Cut(path, "/"); top == shelf {
			continue
		}
		entries := []string{path}
		if children, err := os.ReadDir(filepath.Join(r.dir, path)); err == nil && !slices.ContainsFunc(children, isSkill) {
			entries = nil
			for _, child := range children {
				entries = append(entries, filepath.Join(path, child.Name()))
			}
		}
		for _, entry := range entries {
			name := filepath.Base(entry)
			if entry == "." { // the package is one skill
				name = r.Name
			}
			if errors.Join(os.MkdirAll(filepath.Join(r.dir, shelf), 0o755), os.Symlink(filepath.Join("..", entry), filepath.Join(r.dir, shelf, name))) != nil {
				r.skip(shelf, fmt.Errorf("%s has the name of another", entry))
			}
		}
	}
}

func isSkill(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), "SKILL.md") }

// settings takes in the hooks or the servers: those in the usual file, and those that the manifest has or names.
func (r *reading) settings(key, usual string, value json.RawMessage) {
	files := []string{usual}
	if strings.HasPrefix(string(value), "{") {
		r.Settings = append(r.Settings, wire.SettingsFile{Path: r.manifest, Content: only(key, value)})
	} else {
		skipped := len(r.Skipped)
		files = append(files, r.paths(key, value)...)
		if key == "hooks" && len(r.Skipped) > skipped { // they may be guards, so the package must not go without them
			r.Settings = append(r.Settings, wire.SettingsFile{Path: r.manifest, Problem: r.Skipped[skipped]})
		}
	}
	for i, name := range files {
		switch raw, err := r.load(name); {
		case errors.Is(err, fs.ErrNotExist) || slices.Contains(files[:i], name):
		case err != nil && key == "hooks":
			r.Settings = append(r.Settings, wire.SettingsFile{Path: name, Problem: err.Error()})
		case err != nil:
			r.skip(key, err)
		default:
			r.Settings = append(r.Settings, wire.SettingsFile{Path: name, Content: only(key, raw)})
		}
	}
}

// only returns a settings file with one key, whether or not its content was written under that.
func only(key string, raw []byte) []byte {
	var file map[string]json.RawMessage
	plain, err := hujson.Standardize(append(slices.Clone(raw), '\n'))
	if err != nil || json.Unmarshal(plain, &file) != nil {
		return raw // whoever parses it says on which line
	}
	raw = plain
	if inner, wrapped := file[key]; wrapped {
		raw = inner
	}
	return fmt.Appendf(nil, "{%q:%s}", key, raw)
}
