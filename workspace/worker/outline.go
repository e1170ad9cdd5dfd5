package worker

import (
	"context"

	"hearth/workspace/outline"
	"hearth/workspace/wire"
)

var outlineHandlers = []handler{
	simple(wire.Outline, outlineTree),
	simple(wire.FindSymbol, findSymbol),
	simple(wire.ReadSymbol, readSymbol),
	simple(wire.DeleteSymbol, deleteSymbol),
}

// outlines is one cache for all the user's workspaces, so that its limit is the worker's.
type outlines = outline.Index

func outlineTree(ctx context.Context, c *call, args wire.PathArgs) (wire.Outlines, error) {
	t, err := c.tree(args.Path)
	if err != nil {
		return wire.Outlines{}, err
	}
	return c.outlines.Outline(ctx, t)
}

func findSymbol(ctx context.Context, c *call, args wire.SymbolArgs) (wire.SymbolHits, error) {
	t, err := c.tree(args.Path)
	if err != nil {
		return wire.SymbolHits{}, err
	}
	return c.outlines.Find(ctx, t, args.Query)
}

func readSymbol(ctx context.Context, c *call, args wire.ReadSymbolArgs) (wire.Excerpt, error) {
	return outline.Read(ctx, c.absolute(args.Path), args)
}

func deleteSymbol(ctx context.Context, c *call, args wire.DeleteSymbolArgs) (done wire.SymbolDeletion, err error) {
	_, err = c.change(args.Path, func(path string) (wire.Change, error) {
		done, err = outline.Delete(ctx, path, args)
		return done.Change, err
	})
	return done, err
}
