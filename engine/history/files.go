package history

import (
	"context"
	"crypto/rand"
	"io"
	"slices"

	"hearth/engine/event"
	"hearth/workspace"
	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

// Files are one session's, in its workspace.
type Files struct {
	Workspace workspace.Workspace
	Session   string
}

func newSpanID() string { return rand.Text()[:16] }

// Snapshot takes a checkpoint that opens no span.
func (f Files) Snapshot(ctx context.Context, cause wire.Cause) (wire.Checkpoint, error) {
	return workspace.CallRetrying(ctx, f.Workspace, wire.Snapshot, wire.SnapshotArgs{Cause: cause, Session: f.Session})
}

// OpenSpan takes a checkpoint, and returns the event that opens a span with it.
func (f Files) OpenSpan(ctx context.Context) (event.Checkpoint, error) {
	args := wire.SnapshotArgs{Cause: wire.BeforeTurn, Session: f.Session, Span: newSpanID()}
	taken, err := workspace.CallRetrying(ctx, f.Workspace, wire.Snapshot, args)
	return event.Checkpoint{Tree: taken.Tree, Span: args.Span}, err
}

// forWorker returns the spans that have a checkpoint. One without an ID is known only by its two ends, so if it is
// open, it is closed by a new checkpoint.
func (f Files) forWorker(ctx context.Context, spans Spans) (recorded []wire.Span, err error) {
	for _, s := range spans {
		if s.Before != "" {
			recorded = append(recorded, s.Span)
		}
	}
	endless := func(s wire.Span) bool { return s.ID == "" && s.After == "" }
	if !slices.ContainsFunc(recorded, endless) {
		return recorded, nil
	}
	now, err := f.Snapshot(ctx, wire.AfterTurn)
	for i := range recorded {
		if endless(recorded[i]) {
			recorded[i].After = now.Tree
		}
	}
	return recorded, err
}

// Patch writes what the session changed in some spans, for git apply.
func (f Files) Patch(ctx context.Context, spans Spans, to io.Writer) error {
	recorded, err := f.forWorker(ctx, spans)
	if err != nil || len(recorded) == 0 {
		return err
	}
	return f.Workspace.Patch(ctx, wire.PatchArgs{Spans: recorded}, to)
}

// Diff is [Files.Patch] as a value.
func (f Files) Diff(ctx context.Context, spans Spans, limits Limits) (Diff, error) {
	patch, sink := io.Pipe()
	defer patch.Close()
	go func() { // closing patch ends it
		sink.CloseWithError(panics.Catch(func() error { return f.Patch(ctx, spans, sink) }))
	}()
	return ReadDiff(patch, limits)
}
