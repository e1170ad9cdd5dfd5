package worker

import (
	"context"

	"hearth/workspace/edit"
	"hearth/workspace/search"
	"hearth/workspace/wire"
)

func readFile(ctx context.Context, c *call, args wire.ReadArgs) (wire.Excerpt, error) {
	return edit.Read(ctx, c.absolute(args.Path), args)
}

func writeFile(_ context.Context, c *call, args wire.WriteArgs) (wire.Change, error) {
	return c.change(args.Path, func(path string) (wire.Change, error) { return edit.Write(path, args) })
}

func editFile(_ context.Context, c *call, args wire.EditArgs) (wire.Change, error) {
	return c.change(args.Path, func(path string) (wire.Change, error) { return edit.Edit(path, args) })
}

func (c *call) change(name string, apply func(path string) (wire.Change, error)) (wire.Change, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	path, err := c.writable(name)
	if err != nil {
		return wire.Change{}, err
	}
	return apply(path)
}

func (c *call) tree(path string) (search.Tree, error) {
	start, err := c.resolve(path)
	return search.Tree{Workspace: c.dir, Start: start}, err
}

func list(_ context.Context, c *call, args wire.PathArgs) (wire.Listing, error) {
	t, err := c.tree(args.Path)
	if err != nil {
		return wire.Listing{}, err
	}
	return search.List(t)
}

func glob(ctx context.Context, c *call, args wire.GlobArgs) (wire.Listing, error) {
	t, err := c.tree(args.Path)
	if err != nil {
		return wire.Listing{}, err
	}
	return search.Glob(ctx, t, args.Pattern)
}

func grep(ctx context.Context, c *call, args wire.GrepArgs) (wire.Matches, error) {
	t, err := c.tree(args.Path)
	if err != nil {
		return wire.Matches{}, err
	}
	return search.Grep(ctx, t, args)
}
