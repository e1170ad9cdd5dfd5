package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"

	"hearth/engine/store"
)

const blockSize = 512

// A reader steps through an archive. Its first error is its last.
type reader struct {
	source *source
	tar    *tar.Reader
	entry  *tar.Header // the current one; blank after an error
	err    error
}

// A source hashes what is read. Package tar reads no further than it must.
type source struct {
	ctx  context.Context
	from io.Reader
	sum  hash.Hash
}

func (s *source) Read(p []byte) (int, error) {
	if err := context.Cause(s.ctx); err != nil {
		return 0, err
	}
	n, err := s.from.Read(p)
	s.sum.Write(p[:n])
	return n, err
}

// openArchive reads as far as the manifest, and refuses what this Hearth cannot restore.
func openArchive(ctx context.Context, from io.Reader) (_ *reader, m Manifest, err error) {
	buffered := bufio.NewReaderSize(from, 256<<10)
	from = buffered
	switch magic, err := buffered.Peek(2); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, m, err
	case bytes.Equal(magic, []byte{0x1f, 0x8b}):
		if from, err = gzip.NewReader(buffered); err != nil {
			return nil, m, fmt.Errorf("the backup is damaged (%w); restore another copy", err)
		}
	}
	r := &reader{source: &source{ctx, from, sha256.New()}}
	r.tar = tar.NewReader(r.source)
	if r.next(); r.entry.Name != ManifestName {
		return nil, m, errors.New("this is no backup of Hearth's: it does not start with " + ManifestName + "; name a file that hearth backup wrote, unchanged or through gzip")
	}
	switch m = decode[Manifest](r); {
	case m.Format > Format:
		err = fmt.Errorf("the backup is in format %d, and this Hearth reads up to format %d; restore it with %.80s or later", m.Format, Format, m.Version)
	case m.Database > store.Format():
		err = fmt.Errorf("the backup's database is in format %d, and this Hearth reads up to format %d; restore it with %.80s or later", m.Database, store.Format(), m.Version)
	case m.Format < 1:
		err = r.fail(errors.New("its manifest has no format"))
	}
	return r, m, err
}

// fail records what is wrong with the archive, and returns the first such thing.
func (r *reader) fail(err error) error {
	switch r.entry = new(tar.Header); {
	case r.err != nil:
	case r.source.ctx.Err() != nil:
		r.err = context.Cause(r.source.ctx)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		r.err = errors.New("the backup is cut short; copy it again, or restore another")
	default:
		r.err = fmt.Errorf("the backup is damaged (%w); restore another copy", err)
	}
	return r.err
}

// next moves on to an entry, of which there is always one more before the final seal.
func (r *reader) next() {
	if r.err != nil {
		return
	}
	var err error
	if r.entry, err = r.tar.Next(); err != nil {
		_ = r.fail(err)
	}
}

// Read reads the current entry's content.
func (r *reader) Read(p []byte) (int, error) {
	n, err := r.tar.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.fail(err)
	}
	return n, err
}

func (r *reader) expect(name string) bool {
	if r.entry.Name != name {
		_ = r.fail(fmt.Errorf("it has %.200q where %s belongs", r.entry.Name, name))
	}
	return r.err == nil
}

func decode[T Manifest | Report](r *reader) (value T) {
	name := r.entry.Name
	if err := json.NewDecoder(io.LimitReader(r, maxRecord)).Decode(&value); err != nil {
		_ = r.fail(fmt.Errorf("%s: %s", name, err.Error())) // not wrapped, since its end is not the archive's
	}
	return value
}

// unseal checks the seal that is the current entry.
func (r *reader) unseal(name string) error {
	if !r.expect(name) {
		return r.err
	}
	want := sealOf(r.source.sum)
	if got, _ := io.ReadAll(io.LimitReader(r, sealSize+1)); string(got) != want {
		return r.fail(errors.New("its checksum does not match"))
	}
	return nil
}

// finish reads from the report to the end.
func (r *reader) finish() (report Report, _ error) {
	if r.expect(reportName) {
		report = decode[Report](r)
	}
	r.next()
	if err := r.unseal(finalSeal); err != nil {
		return report, err
	}
	// The seal's block is filled up and two more follow. A tape or dd may add to them.
	const least, most = 3*blockSize - sealSize, 1 << 20
	switch rest, err := io.ReadAll(io.LimitReader(r.source, most)); {
	case err != nil:
		return report, r.fail(err)
	case len(rest) < least:
		return report, r.fail(io.ErrUnexpectedEOF)
	case bytes.Count(rest, []byte{0}) < len(rest):
		return report, r.fail(errors.New("something follows its end"))
	}
	return report, nil
}
