package engine

import (
	"context"
	"time"

	"hearth/engine/config"
	"hearth/engine/state"
)

// Config returns the settings that hold without any user's layer, as they are now.
func (e *Engine) Config() *config.Config { return e.server.Load().Config }

// Reconfigure replaces the server's layer by the one that read returns. Running turns go by it from their next step.
func (e *Engine) Reconfigure(read func() (config.Layer, error)) error {
	e.choosing.Lock()
	defer e.choosing.Unlock()
	layer, err := read()
	if err != nil {
		return err
	}
	e.server.Store(e.serverSettings(layer))
	e.slots.review()
	return nil
}

// grace is how long a running tool may take to finish at shutdown.
func (e *Engine) grace() time.Duration {
	if fixed := e.opts.Timing.Grace; fixed > 0 {
		return fixed
	}
	return e.Config().ShutdownGrace
}

// Stopping reports whether Close has been called.
func (e *Engine) Stopping() bool { return e.ctx.Err() != nil }

// A Run is a turn that is under way.
type Run struct {
	state.Summary
	// Calls have started and have no result, so a restart could interrupt them.
	Calls []state.Call
	// Asking means that a model's reply is awaited.
	Asking bool
}

// Runs lists all users' running turns. One whose session is not in memory has only its summary.
func (e *Engine) Runs(ctx context.Context) ([]Run, error) {
	stored, err := e.opts.Store.Running(ctx)
	runs := make([]Run, len(stored))
	for i, summary := range stored {
		runs[i].Summary = summary
		e.mu.Lock()
		if feed := e.feeds[summary.ID]; feed != nil {
			if f := feed.latest.Load(); f != nil && !f.removed {
				runs[i] = Run{Summary: f.summary, Asking: f.asking}
				for _, c := range f.calls {
					if c.Started && c.Delegated == nil {
						runs[i].Calls = append(runs[i].Calls, c)
					}
				}
			}
		}
		e.mu.Unlock()
	}
	return runs, err
}

// Healthy returns why the database cannot be read, if it cannot.
func (e *Engine) Healthy(ctx context.Context) error {
	_, err := e.opts.Store.Exists(ctx, "")
	return err
}
