package keys

import (
	"io/fs"
	"os"
	"sync"
	"time"
)

// settleTime is how long a file must have been left alone before its date is trusted to show the next change.
// Some file systems keep dates in pairs of seconds.
const settleTime = 3 * time.Second

// An accountCache spares reading an account's file, which a turn asks about three times in each step.
// A change holds at once all the same, whichever process makes it.
type accountCache struct {
	byPath sync.Map // of cachedAccount
}

type cachedAccount struct {
	file    fs.FileInfo
	account Account
}

// get returns the account in a file, and calls read unless that is as it was.
func (c *accountCache) get(path string, read func() (Account, error)) (Account, error) {
	now, err := os.Stat(path)
	if err != nil {
		c.byPath.Delete(path)
		return read()
	}
	if stored, ok := c.byPath.Load(path); ok {
		last := stored.(cachedAccount)
		if os.SameFile(last.file, now) && last.file.ModTime().Equal(now.ModTime()) && last.file.Size() == now.Size() {
			return last.account, nil
		}
	}
	settled := time.Since(now.ModTime()) > settleTime
	account, err := read()
	if err == nil && settled {
		c.byPath.Store(path, cachedAccount{now, account})
	}
	return account, err
}
