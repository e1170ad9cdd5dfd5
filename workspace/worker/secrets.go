package worker

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"hearth/workspace/mask"
)

// secretSet returns the set of a call's secrets, or nil if it has none.
func (w *worker) secretSet(values map[string]string) *mask.Set {
	if len(values) == 0 {
		return nil
	}
	set := w.lastSecrets.Load()
	if !maps.Equal(set.Values(), values) {
		set = mask.New(values)
		w.lastSecrets.Store(set)
	}
	return set
}

// unmaskPath returns the path that a model means by one with masks in it. A secret such as "postgres" may
// well name a folder. What has any other mask in its name must exist, so that no new name gets a mask or a secret.
func (c *call) unmaskPath(path string) (string, error) {
	found := c.secrets.Find(path)
	if found == "" {
		return path, nil
	}
	masked := filepath.Clean(path)
	for c.secrets.Find(filepath.Base(masked)) == "" && masked != filepath.Dir(masked) {
		masked = filepath.Dir(masked)
	}
	if _, err := os.Lstat(c.absolute(c.secrets.RevealAll(masked))); err == nil {
		return c.secrets.RevealAll(filepath.Clean(path)), nil
	}
	if _, err := os.Lstat(c.absolute(masked)); err == nil {
		return path, nil
	}
	if revealed := c.secrets.RevealWords(path); revealed != path {
		return c.unmaskPath(revealed)
	}
	return "", fmt.Errorf("%s does not exist, and a new name cannot hold %s, which is a secret's mask", masked, found)
}
