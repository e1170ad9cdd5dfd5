package install

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hearth/deploy"
	"hearth/engine/config"
)

// bareValue is what systemd reads from an environment file as it stands.
var bareValue = regexp.MustCompile(`^[\w.:/+=@~,|*-]+$`)

// planAPIKeys keeps the keys of the server's own providers that are in the environment. The file's other lines stay.
func (h *Host) planAPIKeys(settings *config.Config) ([]step, error) {
	text, _, err := h.read(deploy.EnvironmentFile)
	if err != nil {
		return nil, err
	}
	lines := slices.Collect(strings.Lines(text))
	var changed []string
	for _, p := range settings.Providers {
		key := strings.TrimSpace(h.Getenv(p.KeyName))
		if !p.ServerOwned() || key == "" {
			continue
		}
		if !bareValue.MatchString(key) {
			return nil, fmt.Errorf("%s holds spaces, quotes or other characters that no API key has; set it to the key alone", p.KeyName)
		}
		if line := p.KeyName + "=" + key + "\n"; !slices.Contains(lines, line) {
			// First, since the file's last line may lack its end.
			lines, changed = slices.Insert(slices.DeleteFunc(lines, sets(p.KeyName)), 0, line), append(changed, p.KeyName)
		}
	}
	model, _ := settings.Model("") // planConfig has checked it
	if name := model.Provider.KeyName; name != "" && !slices.ContainsFunc(lines, sets(name)) {
		h.say("%s is not set here, and sudo passes it on only with -E. Without it, Hearth asks an admin who connects for the key.", name)
	}
	if len(changed) == 0 {
		return nil, nil
	}
	what := fmt.Sprintf("keep %s in %s, which only root can read", strings.Join(changed, " and "), deploy.EnvironmentFile)
	return []step{h.writeStep(what, deploy.EnvironmentFile, strings.Join(lines, ""), 0o600)}, nil
}

func sets(name string) func(line string) bool {
	return func(line string) bool {
		before, _, _ := strings.Cut(line, "=")
		return strings.TrimSpace(before) == name
	}
}
