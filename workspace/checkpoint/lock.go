package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// maxHandover bounds the wait for the last worker. After its daemon has died, that may still be finishing a rewind.
const maxHandover = time.Minute

// own makes this the only process that uses the store. The caller holds s.preparing.
//
// The lock is on the folder of the workspaces, since the store's own may be deleted at any time.
func (s *Store) own() error {
	if s.owned != nil {
		return nil
	}
	folder, err := os.Open(s.workspaces)
	if err != nil {
		return err
	}
	// Any other error is that of a file system without locks, where the store has to do without.
	taken := func() bool {
		return errors.Is(unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
	}
	for deadline := time.Now().Add(maxHandover); taken(); {
		if time.Now().After(deadline) || s.closing.Err() != nil {
			_ = folder.Close()
			return fmt.Errorf("your last worker is still using it after %s; try again shortly", maxHandover)
		}
		time.Sleep(10 * time.Millisecond)
	}
	s.owned = folder
	_ = os.RemoveAll(s.path("tmp")) // what is there is a dead process's; if it stays, it only wastes room
	return nil
}
