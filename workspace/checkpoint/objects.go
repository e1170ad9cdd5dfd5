package checkpoint

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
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
	dir, tmp string

	mu    sync.RWMutex
	index map[hash]location
	packs map[packID]int64 // each one's size
	last  packID
}

func (o *objects) file(id packID) string {
	return filepath.Join(o.dir, strconv.FormatUint(uint64(id), 10))
}

// refresh brings the index into line with the packs that are on disk.
func (o *objects) refresh() error {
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
	index := map[hash]location{}
	// In order, since an object is stored a second time when the first is damaged.
	for _, id := range slices.Sorted(maps.Keys(found)) {
		slots, err := readSlots(o.file(id))
		if err != nil && !errors.Is(err, errBadPack) { // a bad pack's objects are missing, and it is garbage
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
	if content, err := inflate(stored, at.Size); err == nil && hashOf(content) == h {
		return content, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.index[h] == at {
		delete(o.index, h)
	}
	return nil, errDamaged
}

// adopt makes a finished file one of the packs.
func (o *objects) adopt(file string, size int64, slots []slot) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last++
	if err := os.Rename(file, o.file(o.last)); err != nil {
		return err
	}
	o.packs[o.last] = size
	for _, s := range slots {
		o.index[s.Hash] = location{o.last, s.Extent}
	}
	return nil
}

// sync makes the packs' names survive a loss of power, as their content does
// already. It comes before destroying any other copy of what they hold.
func (o *objects) sync() error {
	dir, err := os.Open(o.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// A packer adds objects to a store. They can be read once it has been flushed.
// Goroutines may share put.
type packer struct {
	objects *objects

	mu      sync.Mutex
	claimed map[hash]bool
	file    *os.File // nil between packs
	out     *bufio.Writer
	slots   []slot
	size    uint32
}

func (o *objects) newPacker() *packer { return &packer{objects: o, claimed: map[hash]bool{}} }

// put stores content, unless the store has it.
func (p *packer) put(content []byte) (hash, error) {
	h := hashOf(content)
	if p.objects.has(h) || !p.claim(h) {
		return h, nil
	}
	return h, p.append(h, deflate(content), uint32(len(content)))
}

func (p *packer) claim(h hash) (first bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	first, p.claimed[h] = !p.claimed[h], true
	return first
}

func (p *packer) append(h hash, stored []byte, size uint32) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file == nil {
		if p.file, err = os.CreateTemp(p.objects.tmp, ""); err != nil {
			return err
		}
		p.out, p.slots, p.size = bufio.NewWriterSize(p.file, 64<<10), nil, 0
	}
	if _, err := p.out.Write(stored); err != nil {
		return err
	}
	p.slots = append(p.slots, slot{h, extent{p.size, uint32(len(stored)), size}})
	if p.size += uint32(len(stored)); p.size >= fullPack {
		return p.flush()
	}
	return nil
}

// flush ends the pack that is being written, if there is one.
func (p *packer) flush() error {
	if p.file == nil {
		return nil
	}
	defer p.discard()
	if err := writeSlots(p.out, p.slots); err != nil {
		return err
	}
	if err := p.out.Flush(); err != nil {
		return err
	}
	// Later checkpoints will count on these objects without looking at them.
	if err := p.file.Sync(); err != nil {
		return fmt.Errorf("sync a pack: %w", err)
	}
	return p.objects.adopt(p.file.Name(), int64(p.size)+int64(len(p.slots))*slotSize+footerSize, p.slots)
}

// discard drops what has not been flushed.
func (p *packer) discard() {
	if p.file != nil {
		_ = p.file.Close()
		_ = os.Remove(p.file.Name())
		p.file = nil
	}
}
