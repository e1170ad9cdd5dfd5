package worker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"hearth/workspace/checkpoint"
	"hearth/workspace/wire"
)

var checkpointHandlers = []handler{
	thenCollect(simple(wire.Snapshot, takeCheckpoint)),
	simple(wire.Restore, restoreCheckpoint),
	simple(wire.Patch, sendPatch),
}

// checkpoints is the user's store, opened when it is first needed.
type checkpoints struct {
	open  sync.Once
	store *checkpoint.Store
}

func (c *call) checkpointStore() *checkpoint.Store {
	c.checkpoints.open.Do(func() { c.checkpoints.store = checkpoint.New(filepath.Join(c.state, "checkpoints")) })
	return c.checkpoints.store
}

// thenCollect keeps the store within its size once the caller has its answer, and so at no cost to it.
func thenCollect(h handler) handler {
	return handler{h.op, func(ctx context.Context, c *call) error {
		defer c.tasks.Go(func() { // a failure too may have added to the store
			if err := c.checkpointStore().Collect(ctx); err != nil && ctx.Err() == nil {
				fmt.Fprintln(os.Stderr, "collect old checkpoints:", err)
			}
		})
		return h.serve(ctx, c)
	}}
}

func takeCheckpoint(ctx context.Context, c *call, _ wire.None) (wire.Checkpoint, error) {
	return c.checkpointStore().Snapshot(ctx, c.dir)
}

func restoreCheckpoint(ctx context.Context, c *call, args wire.RestoreArgs) (wire.Restoration, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	return c.checkpointStore().Restore(ctx, c.dir, args)
}

func sendPatch(ctx context.Context, c *call, args wire.PatchArgs) (wire.None, error) {
	return wire.None{}, c.checkpointStore().Patch(ctx, args.Spans, wire.DataWriter{Stream: c.stream})
}
