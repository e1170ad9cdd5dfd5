package checkpoint

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"sync"
)

// A pack is its objects' stored bytes, then a slot for each, then a footer.
// Many objects to a file cost one sync, and waste no partly filled blocks.

// A hash names an object.
type hash [sha256.Size]byte

func hashOf(content []byte) hash { return sha256.Sum256(content) }

func (h hash) String() string { return hex.EncodeToString(h[:]) }

func parseHash(text string) (hash, bool) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(hash{}) {
		return hash{}, false
	}
	return hash(raw), true
}

// An extent is where an object lies in its pack. It is deflated if Stored is less than Size.
type extent struct{ Offset, Stored, Size uint32 }

// cost is what an object adds to the size of the store.
func (e extent) cost() int64 { return int64(e.Stored) + slotSize }

type slot struct {
	Hash   hash
	Extent extent
}

type footer struct{ Slots, Checksum, Format uint32 }

const (
	slotSize   = sha256.Size + 12
	footerSize = 12
	packFormat = 0x48435031 // "HCP1"

	// fullPack is the size at which a pack is ended, which bounds the spare room that rewriting one needs.
	fullPack = 32 << 20
	// minDeflated is the size below which deflating is not worth setting up.
	minDeflated = 256
)

var errBadPack = errors.New("not a whole pack")

// readSlots returns a pack's table of contents.
func readSlots(file string) ([]slot, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	var foot footer
	if size < footerSize {
		return nil, errBadPack
	}
	if err := binary.Read(io.NewSectionReader(f, size-footerSize, footerSize), binary.BigEndian, &foot); err != nil {
		return nil, err
	}
	start := size - footerSize - int64(foot.Slots)*slotSize
	if foot.Format != packFormat || start < 0 {
		return nil, errBadPack
	}
	table := make([]byte, int64(foot.Slots)*slotSize)
	if _, err := f.ReadAt(table, start); err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(table) != foot.Checksum {
		return nil, errBadPack
	}
	slots := make([]slot, foot.Slots)
	_, err = binary.Decode(table, binary.BigEndian, slots)
	return slots, err
}

// writeSlots ends a pack.
func writeSlots(w io.Writer, slots []slot) error {
	table, err := binary.Append(nil, binary.BigEndian, slots)
	if err != nil {
		return err
	}
	if table, err = binary.Append(table, binary.BigEndian, footer{uint32(len(slots)), crc32.ChecksumIEEE(table), packFormat}); err != nil {
		return err
	}
	_, err = w.Write(table)
	return err
}

// A deflater takes over a megabyte, which is too much to allocate for each file.
var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // only a bad level fails
	return w
}}

// deflate returns content in the form that is stored.
func deflate(content []byte) []byte {
	if len(content) < minDeflated {
		return content
	}
	w := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	out := bytes.NewBuffer(make([]byte, 0, len(content)/2))
	w.Reset(out)
	_, _ = w.Write(content) // a buffer takes everything
	_ = w.Close()
	if out.Len() >= len(content) {
		return content
	}
	return out.Bytes()
}

// inflate undoes deflate, for content of a known size.
func inflate(stored []byte, size uint32) ([]byte, error) {
	if len(stored) == int(size) {
		return stored, nil
	}
	content := make([]byte, size)
	_, err := io.ReadFull(flate.NewReader(bytes.NewReader(stored)), content)
	return content, err
}
