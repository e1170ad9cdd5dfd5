package worker

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"

	"hearth/workspace/edit"
	"hearth/workspace/instruct"
	"hearth/workspace/wire"
)

// maxConfigBytes bounds a project's configuration file.
const maxConfigBytes = 256 << 10

func survey(_ context.Context, c *call, _ wire.None) (wire.Surroundings, error) {
	s := wire.Surroundings{Dir: c.dir, Home: c.home, Platform: runtime.GOOS + "/" + runtime.GOARCH, Network: c.network}
	s.Git, s.Branch = checkedOut(c.dir)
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
