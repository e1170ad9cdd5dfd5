package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// A barrier lets one wait for the work that is under way. Unlike a lock, it holds up no work that begins later.
type barrier struct {
	mu   sync.Mutex
	open map[chan struct{}]bool
}

func (b *barrier) begin() (end func()) {
	done := make(chan struct{})
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil {
		b.open = map[chan struct{}]bool{}
	}
	b.open[done] = true
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.open, done)
		close(done)
	}
}

// wait returns once all that had begun has ended.
func (b *barrier) wait(ctx context.Context) error {
	b.mu.Lock()
	begun := slices.Collect(maps.Keys(b.open))
	b.mu.Unlock()
	for _, done := range begun {
		if err := await(ctx, done); err != nil {
			return err
		}
	}
	return nil
}
