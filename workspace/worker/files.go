package worker

import (
	"context"

	"hearth/workspace/edit"
	"hearth/workspace/wire"
)

var fileHandlers = []handler{
	simple(wire.Read, readFile),
	simple(wire.Write, writeFile),
	simple(wire.Edit, editFile),
	simple(wire.MultiEdit, multiEdit),
	simple(wire.DeleteRange, deleteRange),
	simple(wire.EditCell, editCell),
	simple(wire.PlanMove, planMove),
	simple(wire.Move, moveFile),
}

func readFile(ctx context.Context, c *call, args wire.ReadArgs) (wire.Excerpt, error) {
	return edit.Read(ctx, c.absolute(args.Path), args)
}

func writeFile(_ context.Context, c *call, args wire.WriteArgs) (wire.Change, error) {
	return c.change(args.Path, func(path string) (wire.Change, error) { return edit.Write(path, args) })
}

func editFile(_ context.Context, c *call, args wire.EditArgs) (wire.Change, error) {
	return c.change(args.Path, func(path string) (wire.Change, error) { return edit.Edit(path, args) })
}

func multiEdit(_ context.Context, c *call, args wire.MultiEditArgs) (wire.Change, error) {
	return c.change(args.Path, func(path string) (wire.Change, error) { return edit.MultiEdit(path, args) })
}

func deleteRange(_ context.Context, c *call, args wire.DeleteRangeArgs) (wire.Change, error) {
	return c.change(args.Path, func(path string) (wire.Change, error) { return edit.DeleteRange(path, args) })
}

func editCell(_ context.Context, c *call, args wire.EditCellArgs) (wire.Change, error) {
	return c.change(args.Path, func(path string) (wire.Change, error) { return edit.Cell(path, args) })
}

func (c *call) change(name string, apply func(path string) (wire.Change, error)) (wire.Change, error) {
	path, err := c.writable(name)
	if err != nil {
		return wire.Change{}, err
	}
	defer c.claim(path)()
	c.changing.Lock()
	defer c.changing.Unlock()
	return apply(path)
}

func planMove(ctx context.Context, c *call, args wire.MoveArgs) (_ wire.MovePlan, err error) {
	if args.From, err = c.unmaskPath(args.From); err != nil {
		return wire.MovePlan{}, err
	}
	if args.To, err = c.unmaskPath(args.To); err != nil {
		return wire.MovePlan{}, err
	}
	from, to, err := c.ends(args)
	if err != nil {
		return wire.MovePlan{}, err
	}
	contents, err := edit.PlanMove(ctx, from, to, args)
	return wire.MovePlan{
		From: c.location(args.From, from), To: c.location(args.To, to),
		Contents: contents, Digest: edit.MoveDigest(from, contents),
	}, err
}

func moveFile(ctx context.Context, c *call, args wire.MoveArgs) (wire.None, error) {
	from, to, err := c.ends(args)
	if err != nil {
		return wire.None{}, err
	}
	defer c.claim(from, to)()
	c.changing.Lock()
	defer c.changing.Unlock()
	return wire.None{}, edit.Move(ctx, from, to, args)
}

func (c *call) ends(args wire.MoveArgs) (from, to string, err error) {
	if from, err = c.movable(args.From); err == nil {
		to, err = c.movable(args.To)
	}
	return from, to, err
}
