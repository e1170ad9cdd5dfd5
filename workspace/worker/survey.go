package worker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"hearth/workspace/edit"
	"hearth/workspace/instruct"
	"hearth/workspace/wire"
)

// maxConfigBytes bounds a project's configuration file.
const maxConfigBytes = 256 << 10

func survey(_ context.Context, c *call, _ wire.None) (wire.Surroundings, error) {
	s := wire.Surroundings{Dir: c.dir, Home: c.home, Store: c.store().Folders(), Platform: runtime.GOOS + "/" + runtime.GOARCH, Network: c.network}
	s.Git, s.Branch = checkedOut(c.dir)
	dirs := []string{c.dir}
	if shared := c.sharedGitFolder(c.dir); shared != "" {
		// A file that is not committed has not come along, and its rules must hold all the same.
		s.Worktree, dirs = true, append(dirs, filepath.Dir(shared))
	}
	s.Settings = append(settingsIn("~/", c.home), settingsIn("", dirs...)...)
	var paths []string
	for _, dir := range dirs {
		paths = append(paths, c.finder.Find(dir, "hearth.toml", "reasonix.toml")...)
	}
	for _, path := range paths {
		name := filepath.Base(path)
		raw, err := edit.Load(path, name, maxConfigBytes)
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

// settingsIn reads Claude Code's JSON files, each from the first of some folders that has it.
func settingsIn(prefix string, dirs ...string) (files []wire.SettingsFile) {
	names := []string{".mcp.json"}
	for _, folder := range slices.Backward(instruct.ConventionFolders) {
		if slices.ContainsFunc(dirs, func(dir string) bool { _, err := os.Stat(filepath.Join(dir, folder)); return err == nil }) {
			names = append(names, folder+"/settings.json", folder+"/settings.local.json")
		}
	}
	for _, name := range names {
		for _, dir := range dirs {
			raw, err := edit.Load(filepath.Join(dir, name), prefix+name, maxConfigBytes)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
				continue
			}
			if files = append(files, wire.SettingsFile{Path: prefix + name, Content: raw}); err != nil {
				files[len(files)-1].Problem = err.Error()
			}
			break
		}
	}
	return files
}

func instructions(_ context.Context, c *call, args wire.InstructionArgs) (wire.InstructionSet, error) {
	return c.finder.Gather(c.places(), args), nil
}

func orient(_ context.Context, c *call, args wire.OrientArgs) (wire.Orientation, error) {
	places := c.places()
	return wire.Orientation{Instructions: c.finder.Gather(places, args.Instructions), Library: c.library.Catalog(places, args.Library)}, nil
}
