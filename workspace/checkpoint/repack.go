package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
)

// smallPack is the size below which a pack is merged with others.
const smallPack = fullPack / 8

// retain forgets the objects that are not live. Their bytes stay until a repack.
func (o *objects) retain(live func(hash) bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.index, func(h hash, _ location) bool { return !live(h) })
}

// A remnant is what is still needed of a pack.
type remnant struct {
	id      packID
	objects []hash
	size    int64
}

// remnants returns the packs, up to one, that are small or hold garbage. The emptiest come
// first, since on a full disk they make room for the rest.
func (o *objects) remnants(upTo packID) []*remnant {
	o.mu.RLock()
	defer o.mu.RUnlock()
	packs := map[packID]*remnant{}
	for id := range o.packs {
		packs[id] = &remnant{id: id, size: footerSize}
	}
	for h, at := range o.index {
		r := packs[at.pack]
		r.objects, r.size = append(r.objects, h), r.size+at.cost()
	}
	maps.DeleteFunc(packs, func(id packID, r *remnant) bool {
		return id > upTo || r.size >= o.packs[id] && r.size >= smallPack
	})
	return slices.SortedFunc(maps.Values(packs), func(a, b *remnant) int { return cmp.Compare(a.size, b.size) })
}

// repack gives back the room of forgotten objects, a pack's worth at a time.
func (o *objects) repack(ctx context.Context) error {
	ended, err := o.seal()
	if err != nil {
		return err
	}
	for rest := o.remnants(ended); len(rest) > 0; {
		n := 1
		for size := rest[0].size; n < len(rest) && len(rest[0].objects) > 0 && size+rest[n].size <= fullPack; n++ {
			size += rest[n].size
		}
		if err := o.merge(ctx, rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func (o *objects) merge(ctx context.Context, remnants []*remnant) error {
	for _, r := range remnants {
		for _, h := range r.objects {
			stored, at, err := o.readStored(h)
			if at.pack != r.id {
				continue // it has been found damaged since
			}
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if err := o.move(h, stored, at.Size); err != nil {
				return err
			}
		}
	}
	if _, err := o.seal(); err != nil {
		return err
	}
	if err := syncPath(o.dir); err != nil {
		return err
	}
	return o.remove(remnants)
}

func (o *objects) remove(remnants []*remnant) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range remnants {
		err = errors.Join(err, os.Remove(o.file(r.id)))
		delete(o.packs, r.id)
	}
	// A refresh meanwhile may have brought forgotten objects back.
	maps.DeleteFunc(o.index, func(_ hash, at location) bool { return o.packs[at.pack] == 0 })
	return err
}
