package workspace

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"hearth/workspace/disk"
	"hearth/workspace/panics"
	"hearth/workspace/parcel"
	"hearth/workspace/wire"
)

const (
	// A parcel may be maxParcel bytes long or, under a disk limit, parcelFactor times that
	// limit and parcelSlack more: its files may be sparse, or lie on a disk that compresses.
	maxParcel    = 1 << 40
	parcelFactor = 4
	parcelSlack  = 2 << 30
	// entryCost is about what a header takes, beside its names.
	entryCost = 1536
	// settleTimeout is how long a worker has to finish once it has all of a parcel.
	settleTimeout = 30 * time.Minute
	// maxRemarks and maxRemark bound a listing of a worker's.
	maxRemarks, maxRemark = 20, 1 << 10
)

// Pack hands each entry of the parcel of a user's files to take, which reads
// its content. All have passed a [parcel.Checker].
func (w Workspace) Pack(ctx context.Context, take func(*tar.Header, io.Reader) error) (none wire.Packed, _ error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w.Insist()
	stream, err := begin(ctx, w, wire.Pack, wire.None{})
	if err != nil {
		return none, err
	}
	defer func() { // a worker that is stuck in a write would not see the end, and would hold up the next parcel
		_, _ = stream.Close(), stream.SetReadDeadline(time.Now().Add(cancelGrace))
		_, _ = io.CopyN(io.Discard, stream, wire.MaxFrame)
	}()
	defer cancelWith(ctx, stream)()
	frames := &wire.DataReader{Next: paced(ctx, cancel, stream)}
	in, limit := tar.NewReader(frames), int64(maxParcel)
	if own := w.pool.opts.Limits(w.user).Disk; own > 0 && own < maxParcel/parcelFactor {
		limit = own*parcelFactor + parcelSlack
	}
	var checker parcel.Checker
	for left := limit; ; {
		h, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			h, err = checker.Admit(h)
		}
		if err != nil {
			return none, err
		}
		if left -= min(h.Size, limit) + int64(len(h.Name)+len(h.Linkname)) + entryCost; left < 0 {
			return none, fmt.Errorf("with %.200q the files are over the limit of %s", h.Name, disk.Size(limit))
		}
		if err := take(h, in); err != nil {
			return none, err
		}
	}
	if _, err := frames.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		return none, cmp.Or(err, errors.New("the worker sent more after the last file"))
	}
	kind, payload, err := frames.Next()
	if err != nil {
		return none, err
	}
	packed, err := decode[wire.Packed](ctx, kind, payload)
	return wire.Packed{Changed: bounded(packed.Changed), Missed: bounded(packed.Missed)}, err
}

// paced returns the function that reads a stream's frames, and cancels once the worker
// is callTimeout behind wire.MinPackRate. Only the worker is timed: the reader may be a slow pipe.
func paced(ctx context.Context, cancel context.CancelCauseFunc, stream net.Conn) func() (wire.Kind, []byte, error) {
	patience := callTimeout
	return func() (wire.Kind, []byte, error) {
		start := time.Now()
		stalled := time.AfterFunc(patience, func() {
			defer panics.Log()
			cancel(fmt.Errorf("the worker fell %s behind %s a second, which is the limit",
				callTimeout, disk.Size(wire.MinPackRate)))
		})
		defer stalled.Stop()
		kind, payload, err := wire.ReadFrame(stream)
		if err != nil || ctx.Err() != nil {
			return 0, nil, broken(ctx, err)
		}
		patience = min(patience-time.Since(start)+time.Duration(len(payload))*time.Second/wire.MinPackRate, callTimeout)
		return kind, payload, nil
	}
}

func bounded(l wire.Listing) (short wire.Listing) {
	for _, name := range l.Names[:min(len(l.Names), maxRemarks)] {
		short.Names = append(short.Names, fmt.Sprintf("%.*s", maxRemark, name))
	}
	short.Omitted = max(l.Omitted, 0) + len(l.Names) - len(short.Names)
	return short
}

// Unpack gives a user who has no files those of the parcel that fill writes. If either end fails, they still have none.
func (w Workspace) Unpack(ctx context.Context, fill func(*tar.Writer) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stream, err := begin(ctx, w, wire.Unpack, wire.None{})
	if err != nil {
		return err
	}
	defer stream.Close()
	answer := make(chan error, 1)
	go func() { // ends with the answer, or soon after ctx
		defer panics.Handle(func(err error) { answer <- err })
		_, err := await[wire.None](ctx, stream)
		answer <- err
		_ = stream.SetWriteDeadline(time.Now()) // a worker that has answered reads no more
	}()
	sent := &patientWriter{stream: stream, answer: answer}
	frames := wire.DataWriter{Stream: sent}
	buffer := bufio.NewWriterSize(frames, wire.DataChunk)
	out := tar.NewWriter(buffer)
	if err = fill(out); err == nil {
		err = cmp.Or(out.Close(), buffer.Flush())
	}
	if err == nil {
		err = frames.Close()
	}
	if err != nil {
		_ = stream.Close() // for writing only: the worker answers once it has cleared up
	}
	patience := settleTimeout
	if sent.err != nil {
		patience = cancelGrace
	}
	defer time.AfterFunc(patience, func() {
		defer panics.Log()
		cancel(errors.New("the worker has stopped answering"))
	}).Stop()
	if said := <-answer; err == nil || sent.err != nil {
		return cmp.Or(said, err)
	}
	return err
}

// A patientWriter gives up on a worker that has answered, or takes nothing for callTimeout.
type patientWriter struct {
	stream net.Conn
	answer chan error
	err    error
}

func (w *patientWriter) Write(p []byte) (n int, _ error) {
	_ = w.stream.SetWriteDeadline(time.Now().Add(callTimeout))
	if len(w.answer) > 0 {
		w.err = errors.New("the worker answered before it had all the files")
	} else if w.err == nil {
		n, w.err = w.stream.Write(p)
	}
	return n, w.err
}
