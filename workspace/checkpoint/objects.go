package checkpoint

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

var errDamaged = errors.New("the stored copy is damaged or missing")

// A packID is a pack's file name. A later pack has a greater one.
type packID uint64

type location struct {
	pack packID
	extent
}

// objects are the packs of a store, and an index of what is in them.
type objects struct {
	dir string

	// writing is held while the open pack is used, and is taken before mu.
	writing sync.Mutex
	open    *openPack // nil until an object needs one

	mu    sync.RWMutex
	index map[hash]location
	packs map[packID]int64 // each one's size
	last  packID
	// losses counts the times that objects may have gone missing, other than by the collector.
	losses atomic.Int64
}

func (o *objects) file(id packID) string {
	return filepath.Join(o.dir, strconv.FormatUint(uint64(id), 10))
}

// refresh brings the index into line with the packs that are on disk.
func (o *objects) refresh() error {
	o.writing.Lock()
	defer o.writing.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	files, err := os.ReadDir(o.dir)
	if err != nil {
		return err
	}
	found := map[packID]int64{}
	for _, f := range files {
		id, err := strconv.ParseUint(f.Name(), 10, 64)
		if err != nil {
			continue
		}
		info, err := f.Info()
		if err != nil {
			return err
		}
		found[packID(id)] = info.Size()
	}
	if o.index != nil && maps.Equal(found, o.packs) {
		return nil
	}
	o.abandon()
	o.losses.Add(1)
	index := map[hash]location{}
	// In order, since an object is stored a second time when the first is damaged.
	for _, id := range slices.Sorted(maps.Keys(found)) {
		slots, err := readSlots(o.file(id))
		if errors.Is(err, errBadPack) {
			slots, err = recoverSlots(o.file(id))
			_ = syncPath(o.file(id)) // checkpoints are about to count on it; damage would be found when it is read
		}
		if err != nil {
			return err
		}
		for _, s := range slots {
			index[s.Hash] = location{id, s.Extent}
		}
		o.last = max(o.last, id)
	}
	o.index, o.packs = index, found
	return nil
}

func (o *objects) locate(h hash) (location, bool) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	at, ok := o.index[h]
	return at, ok
}

func (o *objects) has(h hash) bool {
	_, ok := o.locate(h)
	return ok
}

// usage returns the number of packs, and their bytes.
func (o *objects) usage() (packs int, size int64) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	for _, bytes := range o.packs {
		size += bytes
	}
	return len(o.packs), size
}

// readStored returns an object as it lies in its pack, unchecked.
func (o *objects) readStored(h hash) ([]byte, location, error) {
	o.mu.RLock() // so that the pack is not removed meanwhile
	defer o.mu.RUnlock()
	at, ok := o.index[h]
	if !ok {
		return nil, at, errDamaged
	}
	f, err := os.Open(o.file(at.pack))
	if err != nil {
		return nil, at, err
	}
	defer f.Close()
	stored := make([]byte, at.Stored)
	if _, err = f.ReadAt(stored, int64(at.Offset)); errors.Is(err, io.EOF) {
		err = errDamaged
	}
	return stored, at, err
}

// read returns an object's content. One that proves damaged is forgotten, so
// that the next snapshot to meet that content stores it again.
func (o *objects) read(h hash) ([]byte, error) {
	stored, at, err := o.readStored(h)
	if err != nil {
		return nil, err
	}
	if content, whole := unpack(h, stored, at.Size); whole {
		return content, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.index[h] == at {
		delete(o.index, h)
		o.losses.Add(1)
	}
	return nil, errDamaged
}

// syncPath makes a file's content, or a folder's names, survive a loss of power.
func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}
