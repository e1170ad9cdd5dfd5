package workspace

import (
	"context"
	"fmt"
	"io"
	"time"

	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

// Patch writes what some spans changed, as a patch for git apply. If it returns
// an error, what it has written is not the whole patch.
func (w Workspace) Patch(ctx context.Context, args wire.PatchArgs, to io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stream, err := begin(ctx, w, wire.Patch, args)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer cancelWith(ctx, stream)()
	for {
		// Only the worker is timed: the reader may be a person at a pager.
		silence := time.AfterFunc(callTimeout, func() {
			defer panics.Log()
			cancel(fmt.Errorf("the patch stalled for %s, which is the limit", callTimeout))
		})
		kind, payload, err := wire.ReadFrame(stream)
		silence.Stop()
		switch {
		case err != nil || ctx.Err() != nil:
			return broken(ctx, err)
		case kind != wire.Data:
			_, err := decode[wire.None](ctx, kind, payload)
			return err
		}
		if _, err := to.Write(payload); err != nil {
			return err
		}
	}
}
