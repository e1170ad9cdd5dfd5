package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"hearth/engine/config"
	"hearth/engine/extension"
	"hearth/engine/plugin"
	"hearth/workspace"
	"hearth/workspace/wire"
)

func (c Client) packagesPath() string {
	return filepath.Join(c.engine.opts.UsersDir, c.user, "plugins.json")
}

// Packages lists the user's plugin packages, by name.
func (c Client) Packages() ([]plugin.Installed, error) { return plugin.Load(c.packagesPath()) }

// A PackageChange adds a package, or updates one.
type PackageChange struct {
	// Workspace is what a path starts from, and whose variables a clone and a build get.
	Workspace string
	Source    wire.PackageSource
	// Update names the package that this replaces.
	Update string
	// DryRun only looks: it builds nothing and keeps nothing.
	DryRun bool
	// Building, if set, is told of a package before its build starts.
	Building func(plugin.Installed)
}

// InstallPackage makes a change, all or nothing. It returns the package, and whether that is other than it was.
func (c Client) InstallPackage(ctx context.Context, change PackageChange) (p plugin.Installed, changed bool, err error) {
	s, err := c.site(ctx, change.Workspace)
	if err != nil {
		return p, false, err
	}
	err = c.changePackages(ctx, func(all []plugin.Installed, misplaced []string) ([]plugin.Installed, error) {
		fetched, err := workspace.Package(ctx, s.workspace, wire.FetchPackage, change.Source)
		if err == nil {
			p, err = plugin.New(fetched)
		}
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(all, func(old plugin.Installed) bool { return old.Name == p.Name })
		if err := s.admitPackage(p, change.Update, i >= 0, len(all)); err != nil {
			return nil, err
		}
		changed = i < 0 || all[i].Pin != p.Pin || all[i].Source != p.Source || slices.Contains(misplaced, p.Name)
		if !changed || change.DryRun {
			return all, nil
		}
		if i >= 0 {
			all = slices.Delete(all, i, i+1)
		}
		return append(all, p), s.build(ctx, p, change.Building)
	})
	if err != nil {
		err = errors.New(s.gate.Mask(fmt.Sprintf("%s: %v", plugin.ShowSource(change.Source), err)))
	}
	return p, changed, err
}

func (s site) admitPackage(p plugin.Installed, update string, present bool, count int) error {
	serves := p.Sidecar != nil && len(p.Sidecar.Models) > 0
	switch {
	case update != "" && update != p.Name:
		return fmt.Errorf("it is now named %s; remove %s, and add it again", p.Name, update)
	case update == "" && present:
		return fmt.Errorf("you have a package %s already; update it, or remove it first", p.Name)
	case !present && count >= plugin.MaxPackages:
		return fmt.Errorf("you have %d packages, which is the limit", count)
	case serves && slices.ContainsFunc(s.config.Providers, func(other config.Provider) bool { return other.Name == p.Name && other.Source != config.Package }):
		return fmt.Errorf("its models would be taken for those of the provider %s; it needs another name", p.Name)
	}
	return nil
}

func (s site) build(ctx context.Context, p plugin.Installed, announce func(plugin.Installed)) error {
	if p.Sidecar == nil || len(p.Sidecar.Build) == 0 {
		return nil
	}
	if announce != nil {
		announce(p)
	}
	_, err := workspace.Package(ctx, s.workspace, wire.BuildPackage, wire.BuildArgs{Folder: p.Folder, Argv: extension.InFolder(p.Sidecar.Build, p.Root(s.where.Store))})
	return err
}

// RemovePackage takes one away, and stops its programs.
func (c Client) RemovePackage(ctx context.Context, name string) error {
	var gone plugin.Installed
	err := c.changePackages(ctx, func(all []plugin.Installed, _ []string) ([]plugin.Installed, error) {
		i := slices.IndexFunc(all, func(p plugin.Installed) bool { return p.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("you have no package %.60q; `%s plugin` lists them", name, SSH)
		}
		gone = all[i]
		return slices.Delete(all, i, i+1), nil
	})
	if err != nil {
		return err
	}
	c.engine.sidecars.stop(c.engine.readings.Load(), func(at place, other string) bool { return at.user == c.user && other == name })
	for _, server := range (config.Layers{Packages: gone.Layers("")}).Merge().Servers {
		c.StopServer(server.Name)
	}
	return nil
}

// changePackages saves the list that change returns, and then has the worker keep just what is on record.
func (c Client) changePackages(ctx context.Context, change func(all []plugin.Installed, misplaced []string) ([]plugin.Installed, error)) error {
	defer c.engine.packaging.lock(c.user)()
	before, err := c.Packages()
	if err != nil {
		return err
	}
	misplaced, err := c.keepPackages(ctx, before, true)
	if err != nil {
		return err
	}
	after, err := change(slices.Clone(before), misplaced)
	if err == nil && !slices.EqualFunc(before, after, func(a, b plugin.Installed) bool { return a.Folder == b.Folder }) {
		if err = c.whileActive(func() error { return plugin.Save(c.packagesPath(), after) }); err == nil {
			c.auditPackages(after)
		}
	}
	if err != nil {
		after = before
	}
	_, failure := c.keepPackages(context.WithoutCancel(ctx), after, false)
	return errors.Join(err, failure)
}

func (c Client) auditPackages(all []plugin.Installed) {
	var pins []string
	for _, p := range all {
		pins = append(pins, p.Name+"@"+p.Pin)
	}
	c.engine.opts.Audit.Info("packages", "user", c.user, "now", pins)
}

func (c Client) keepPackages(ctx context.Context, all []plugin.Installed, dryRun bool) (misplaced []string, _ error) {
	folders := map[string]string{}
	for _, p := range all {
		folders[p.Name] = p.Folder
	}
	return workspace.CallRetrying(ctx, c.Machine(), wire.KeepPackages, wire.KeepArgs{Folders: folders, DryRun: dryRun})
}

// ScaffoldPackage writes a new extension into a folder of a workspace, and returns its path.
func (c Client) ScaffoldPackage(ctx context.Context, in, name, example string) (string, error) {
	if err := wire.CheckPackage(name); err != nil {
		return "", err
	}
	files, err := extension.Scaffold(name, example)
	if err != nil {
		return "", err
	}
	return workspace.Call(ctx, c.Workspace(in), wire.Scaffold, wire.ScaffoldArgs{Name: name, Files: files})
}

func (s site) examinePackages(ctx context.Context) (findings []Finding) {
	if len(s.packages) == 0 {
		return nil
	}
	misplaced, err := s.client.keepPackages(ctx, s.packages, true)
	if err != nil {
		return []Finding{{Fault, "workspace.unavailable", err.Error(), "try again"}}
	}
	for _, p := range s.packages {
		f := Finding{Fine, "plugin.installed", fmt.Sprintf("%s %s, from %s, at %s", p.Name, p.Version, plugin.ShowSource(p.Source), p.ShortPin()), ""}
		if slices.Contains(misplaced, p.Name) {
			f = Finding{Fault, "plugin.missing", "the files of " + p.Name + " are gone", fmt.Sprintf("fetch them again with `%s plugin update %s`", SSH, p.Name)}
		}
		findings = append(findings, f)
	}
	return findings
}
