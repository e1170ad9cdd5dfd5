package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"hearth/workspace/launch"
	"hearth/workspace/panics"
)

const (
	// knockInterval is how often a relay looks whether another wants its place.
	knockInterval = 500 * time.Millisecond
	lockInterval  = 20 * time.Millisecond
	lockPatience  = 3 * launch.StopTimeout
)

func lockFile(dir, name string) string { return filepath.Join(dir, ".locks", name) }

// occupy makes this the user's only relay until leave, and returns a context
// that ends when another comes. After a link is cut, the old relay may not know
// for minutes, and its commands must not run beside the new worker's.
//
// A newcomer knocks by changing the lock's time. That needs no free space, and
// unlike a signal it crosses between containers that share the folder.
func occupy(ctx context.Context, dir, user string) (_ context.Context, leave func(), _ error) {
	path := lockFile(dir, user)
	lock, err := wait(ctx, path, func() { _ = os.Chtimes(path, time.Time{}, time.Now()) })
	if err != nil {
		return nil, nil, err
	}
	taken, err := os.Stat(path)
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() { // ends at leave
		defer panics.Log()
		defer cancel()
		for tick := time.Tick(knockInterval); ctx.Err() == nil; <-tick {
			if now, err := os.Stat(path); err != nil || !now.ModTime().Equal(taken.ModTime()) {
				return
			}
		}
	}()
	return ctx, func() { cancel(); _ = lock.Close() }, nil
}

// wait takes a lock, and knocks for as long as another holds it.
func wait(ctx context.Context, path string, knock func()) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("%w; name a folder that the account there can write to", err)
	}
	lock := flock.New(path)
	for giveUp := time.Now().Add(lockPatience); ctx.Err() == nil && time.Now().Before(giveUp); time.Sleep(lockInterval) {
		if held, err := lock.TryLock(); held || err != nil {
			return lock, err
		}
		knock()
	}
	return nil, fmt.Errorf("an earlier worker still holds %s; end its process", path)
}
