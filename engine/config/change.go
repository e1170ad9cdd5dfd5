package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"hearth/workspace/charset"
)

// Set returns a user's file with one key changed, and all else as it was. The
// value is plain text; for a list of rules it is one rule, or a TOML array.
func Set(file string, raw []byte, key, value string) ([]byte, error) {
	switch {
	case strings.HasPrefix(key, "providers"):
		return nil, errors.New("providers are set as a whole; write them in a file and use: config import < FILE")
	case strings.HasPrefix(key, "server."):
		return nil, fmt.Errorf("%s can be set only in the server's own config.toml", key)
	case !slices.Contains(Keys(), key):
		return nil, fmt.Errorf("there is no key %q; the nearest is %s", key, nearest(key, Keys()))
	}
	var parsed struct{ V toml.Primitive }
	if meta, err := toml.Decode("V = "+value, &parsed); err != nil || len(meta.Keys()) != 1 || strings.IndexAny(value, `["'`) != 0 {
		value = quote(value)
	}
	if slices.Contains(ruleKeys, key) && value[0] != '[' {
		value = "[" + value + "]"
	}
	if _, err := Parse(User, "config set", []byte(key+" = "+value)); err != nil {
		return nil, withoutPlace(err)
	}
	return assign(file, raw, key, value)
}

// Allow returns a user's file with one more allow rule.
func Allow(file string, raw []byte, rule string) ([]byte, error) {
	l, err := Parse(User, file, raw)
	if err != nil {
		return nil, err
	}
	var lines string
	for _, r := range l.rules[keyAllow] {
		if r.String() == rule {
			return raw, nil
		}
		lines += "  " + quote(r.String()) + ",\n"
	}
	return assign(file, raw, keyAllow, "[\n"+lines+"  "+quote(rule)+",\n]")
}

// assign puts key = value where it is, else under its table's header, else in a new table.
func assign(file string, raw []byte, key, value string) ([]byte, error) {
	if _, err := parseDocument(file, raw); err != nil {
		return nil, err
	}
	text := charset.Text(raw)
	lines := slices.Collect(strings.Lines(strings.TrimRight(text, "\n") + "\n"))
	if strings.TrimSpace(text) == "" {
		lines = nil
	}
	parent, leaf, nested := strings.Cut(key, ".")
	from, to, name := 0, 0, key
	if nested {
		from, to, name = len(lines), len(lines), "\n["+parent+"]\n"+leaf
	}
	var current string
	for _, s := range statements(text) {
		own := strings.ToLower(strings.Join(s.key, "."))
		switch {
		case s.header:
			if current = own + "."; own == parent {
				from, to, name = s.last, s.last, leaf
			}
		case current+own == key:
			return splice(file, lines, s.first-1, s.last, own+" = "+value)
		case current == "" && strings.HasPrefix(own, parent+"."):
			from, to, name = s.last, s.last, key
		}
	}
	return splice(file, lines, from, to, name+" = "+value)
}

func splice(file string, lines []string, from, to int, statement string) ([]byte, error) {
	changed := []byte(strings.TrimLeft(strings.Join(slices.Replace(lines, from, to, statement+"\n"), ""), "\n"))
	if _, err := Parse(User, file, changed); err != nil {
		return nil, fmt.Errorf("%w; change the file as a whole with: config import < FILE", err)
	}
	return changed, nil
}

// quote returns text as a TOML string. JSON's escapes are a subset of TOML's.
func quote(text string) string {
	var out strings.Builder
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	_ = e.Encode(text) // a string always encodes
	return strings.ReplaceAll(strings.TrimSpace(out.String()), "\x7f", `\u007f`)
}

func withoutPlace(err error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		return errors.New(e.Message)
	}
	return err
}
