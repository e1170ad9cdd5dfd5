package worker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"hearth/workspace/edit"
	"hearth/workspace/instruct"
	"hearth/workspace/wire"
)

// maxConfigBytes bounds a project's configuration file.
const maxConfigBytes = 256 << 10

func survey(_ context.Context, c *call, _ wire.None) (wire.Surroundings, error) {
	s := wire.Surroundings{Dir: c.dir, Home: c.home, Platform: runtime.GOOS + "/" + runtime.GOARCH}
	// Running git here would run whatever the repository's own config names.
	if _, err := os.Stat(filepath.Join(c.dir, ".git")); err == nil {
		s.Git = true
		head, _ := edit.Load(filepath.Join(c.dir, ".git", "HEAD"), "HEAD", 1<<10)
		if branch, ok := strings.CutPrefix(string(head), "ref: refs/heads/"); ok {
			s.Branch = strings.TrimSpace(branch)
		}
	}
	for _, name := range []string{"hearth.toml", "reasonix.toml"} {
		raw, err := edit.Load(filepath.Join(c.dir, name), name, maxConfigBytes)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		s.ConfigName, s.Config = name, raw
		if err != nil {
			s.ConfigError = err.Error()
		}
		break
	}
	return s, nil
}

func instructions(_ context.Context, c *call, args wire.InstructionArgs) (wire.InstructionSet, error) {
	return instruct.Gather(instruct.Places{Home: c.home, Workspace: c.dir}, args), nil
}
