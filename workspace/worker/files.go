package worker

import (
	"context"

	"hearth/workspace/edit"
	"hearth/workspace/wire"
)

var fileHandlers = []handler{simple(wire.Read, readFile), simple(wire.Write, writeFile), simple(wire.Edit, editFile)}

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
