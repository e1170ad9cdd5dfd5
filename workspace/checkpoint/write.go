package checkpoint

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// An openPack is the pack that objects are being added to. They can be read at once, and survive the worker's
// death. They survive a loss of power once the pack has been sealed.
type openPack struct {
	id     packID
	file   *os.File
	size   uint32
	slots  []slot
	buffer []byte
}

// put stores content, unless the store has it.
func (o *objects) put(content []byte) (hash, error) {
	h := hashOf(content)
	if o.has(h) {
		return h, nil
	}
	stored := deflate(content)
	o.writing.Lock()
	defer o.writing.Unlock()
	if o.has(h) { // another goroutine was first
		return h, nil
	}
	return h, o.append(h, stored, uint32(len(content)))
}

// move stores an object anew, so that the pack that has it now can go.
func (o *objects) move(h hash, stored []byte, size uint32) error {
	o.writing.Lock()
	defer o.writing.Unlock()
	return o.append(h, stored, size)
}

// append adds to the open pack. The caller holds o.writing.
func (o *objects) append(h hash, stored []byte, size uint32) error {
	if o.open == nil {
		if err := o.begin(); err != nil {
			return err
		}
	}
	p := o.open
	encoded := appendObject(p.buffer[:0], h, stored, size)
	if len(encoded) < 1<<20 {
		p.buffer = encoded
	}
	if err := p.write(encoded); err != nil {
		return err
	}
	at := extent{p.size + headerSize, uint32(len(stored)), size}
	p.slots = append(p.slots, slot{h, at})
	p.size += uint32(len(encoded))

	o.mu.Lock()
	o.index[h] = location{p.id, at}
	o.packs[p.id] = int64(p.size)
	o.mu.Unlock()
	if p.size >= fullPack {
		return o.end()
	}
	return nil
}

func (o *objects) begin() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last++
	file, err := os.OpenFile(o.file(o.last), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	o.open = &openPack{id: o.last, file: file}
	o.packs[o.last] = 0
	return nil
}

// write adds to the pack's file, whole or not at all.
func (p *openPack) write(encoded []byte) error {
	_, err := p.file.WriteAt(encoded, int64(p.size))
	if err != nil {
		_ = p.file.Truncate(int64(p.size))
	}
	return err
}

// seal makes all objects durable. It returns the last pack, to which no more will be added.
func (o *objects) seal() (packID, error) {
	o.writing.Lock()
	defer o.writing.Unlock()
	if o.open != nil {
		if err := o.end(); err != nil {
			return 0, err
		}
	}
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.last, nil
}

// end closes the open pack. The caller holds o.writing.
func (o *objects) end() error {
	p := o.open
	table, err := encodeSlots(p.slots)
	if err != nil {
		return err
	}
	// On a full disk the pack does without its slots, or the collector could never get far enough to make room.
	if err := p.write(table); noRoom(err) {
		table = nil
	} else if err != nil {
		return err
	}
	err = p.file.Sync()
	o.abandon()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.packs[p.id] += int64(len(table))
	if err != nil {
		return fmt.Errorf("sync a pack: %w", err)
	}
	return nil
}

// abandon leaves the open pack as it is, if there is one. The caller holds o.writing.
func (o *objects) abandon() {
	if o.open != nil {
		_ = o.open.file.Close()
		o.open = nil
	}
}

func noRoom(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
