package engine

import (
	"context"
	"fmt"

	"hearth/engine/prompt"
)

// Warmers counts the sessions whose caches are being kept warm.
func (e *Engine) Warmers() (n int) {
	for range e.warmers.Range {
		n++
	}
	return n
}

// Sweep is what the engine does every hour.
func (e *Engine) Sweep(ctx context.Context) error { return e.sweep(ctx) }

// CheckLog replays a session, and says where its conversation parts from its last request, if it does.
func (e *Engine) CheckLog(ctx context.Context, id string) error {
	_, conversation, err := fold(ctx, e.opts.Store, id)
	if err != nil {
		return err
	}
	if miss := conversation.Next(prompt.Limits{}).Diverged; miss != "" {
		return fmt.Errorf("session %s has %s", id, miss)
	}
	return nil
}

// Occupy runs f on a session's goroutine, as a rewind does.
func (e *Engine) Occupy(id string, f func()) error {
	return e.with(id, func(*session) error { f(); return nil })
}

// Holders counts the calls that are in a loaded session, or wait for it.
func (e *Engine) Holders(id string) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.loaded[id].holders
}
