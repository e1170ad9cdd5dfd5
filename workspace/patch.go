package workspace

import (
	"context"
	"io"

	"hearth/workspace/wire"
)

// Patch writes the patch of what some spans changed.
func (w Workspace) Patch(ctx context.Context, args wire.PatchArgs, to io.Writer) error {
	conn, err := connect(ctx, w, wire.Patch, args)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = io.Copy(to, conn)
	return err
}
