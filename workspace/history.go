package workspace

import (
	"context"
	"time"

	"hearth/workspace/wire"
)

// historyTimeout bounds an operation that may read or write all of a workspace.
const historyTimeout = 20 * time.Minute

// As returns a handle whose changes to files are given to an author, who is asked for at each operation.
// Without it they are the user's own.
func (w Workspace) As(author func() wire.Author) Workspace {
	w.author = author
	return w
}

// Work gives the handle's author whatever changes in the workspace until end is called. It is for a program that is
// running already, so that the worker does not see its work start.
func (w Workspace) Work(ctx context.Context) (end func(), err error) {
	stream, err := begin(ctx, w, wire.Work, wire.None{})
	if err != nil {
		return nil, err
	}
	if _, err := await[wire.None](ctx, stream); err != nil {
		_ = stream.Close()
		return nil, err
	}
	return func() { _ = stream.Close() }, nil
}

// CallSlow is [Call] for an operation that may read or write all of a workspace.
func CallSlow[A, R any](ctx context.Context, w Workspace, op wire.Op[A, R], args A) (R, error) {
	return call(ctx, w, op, args, historyTimeout)
}
