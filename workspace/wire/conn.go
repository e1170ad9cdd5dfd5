package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"hearth/workspace/panics"
)

// drainTimeout is how long a closed Conn takes what its peer still sends.
const drainTimeout = 30 * time.Second

// A Conn is a connection carried by a stream, in [Data] frames. yamux has one
// way to close, and TCP needs two: here an empty frame says that no more will
// be written, and the stream's own end that no more will be read either.
type Conn struct {
	net.Conn
	closed   atomic.Bool
	gone     chan struct{}
	markGone func()

	reading sync.Mutex
	header  [headerSize]byte
	have    int // of the header; a deadline may interrupt it half way
	left    int // of the frame's payload
	ended   bool

	writing sync.Mutex
	frame   []byte
	shut    error // why no more can be written

	// Once a direction is over, its deadline is the Conn's own to set.
	timing              sync.Mutex
	readOver, writeOver bool
}

// NewConn takes a stream over.
func NewConn(stream net.Conn) *Conn {
	c := &Conn{Conn: stream, gone: make(chan struct{})}
	c.markGone = sync.OnceFunc(func() {
		close(c.gone)
		c.endWriting() // nobody will make room for it
	})
	return c
}

// Gone is closed once the peer has closed altogether, and all that it sent has been read.
func (c *Conn) Gone() <-chan struct{} { return c.gone }

func (c *Conn) Read(p []byte) (n int, err error) {
	defer panics.AsError(&err) // net/http reads and writes on goroutines of its own
	c.reading.Lock()
	defer c.reading.Unlock()
	if c.closed.Load() {
		return 0, net.ErrClosed
	}
	if c.left == 0 {
		err = c.nextFrame()
	}
	if err == nil {
		n, err = c.Conn.Read(p[:min(len(p), c.left)])
		c.left -= n
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		if c.closed.Load() {
			err = net.ErrClosed
		}
	} else if err != nil && !c.ended {
		c.markGone()
	}
	return n, err
}

func (c *Conn) nextFrame() error {
	if c.ended {
		return io.EOF
	}
	for c.have < headerSize {
		n, err := c.Conn.Read(c.header[c.have:])
		if c.have += n; err != nil {
			return err
		}
	}
	if c.have = 0; Kind(c.header[0]) != Data {
		return errors.New("a malformed frame in a connection")
	}
	if c.left = int(binary.BigEndian.Uint32(c.header[1:]) & (1<<31 - 1)); c.left > 0 {
		return nil
	}
	c.ended = true
	c.endReading(time.Time{})
	go func() { // ends with the stream, or soon after Close
		defer panics.Log()
		defer c.markGone()
		_, _ = c.Conn.Read(make([]byte, 1))
	}()
	return io.EOF
}

func (c *Conn) endReading(deadline time.Time) {
	c.timing.Lock()
	defer c.timing.Unlock()
	c.readOver = true
	_ = c.Conn.SetReadDeadline(deadline)
}

func (c *Conn) endWriting() {
	c.timing.Lock()
	defer c.timing.Unlock()
	c.writeOver = true
	_ = c.Conn.SetWriteDeadline(time.Now())
}

// SetReadDeadline has no effect once reading has ended, when it would only disturb the watch for [Conn.Gone].
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.timing.Lock()
	defer c.timing.Unlock()
	if c.readOver {
		return nil
	}
	return c.Conn.SetReadDeadline(t)
}

// SetWriteDeadline sets a deadline. If that passes in the middle of a frame, all later writes fail too.
func (c *Conn) SetWriteDeadline(t time.Time) error {
	c.timing.Lock()
	defer c.timing.Unlock()
	if c.writeOver {
		return nil
	}
	return c.Conn.SetWriteDeadline(t)
}

// SetDeadline sets both deadlines.
func (c *Conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *Conn) Write(p []byte) (n int, err error) {
	defer panics.AsError(&err)
	for n < len(p) {
		chunk := p[n:min(n+maxChunk, len(p))]
		if err := c.send(chunk); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

// CloseWrite tells the peer that no more will be written.
func (c *Conn) CloseWrite() error { return c.send(nil) }

func (c *Conn) send(payload []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	select {
	case <-c.gone:
		return io.ErrClosedPipe
	default:
	}
	if c.shut != nil {
		return c.shut
	}
	c.frame = appendFrame(c.frame[:0], Data, payload)
	n, err := c.Conn.Write(c.frame)
	switch {
	case err != nil && n > 0:
		c.shut = err // the peer would take the next header for data
	case err == nil && len(payload) == 0:
		c.shut = io.ErrClosedPipe // the peer would take another byte for the end
	}
	return err
}

// Close ends both directions, and any Read or Write that waits.
func (c *Conn) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	c.endReading(time.Now())
	c.endWriting()
	err := c.Conn.Close()
	go func() { // the peer sees the end only if it is not stuck in a write
		defer panics.Log()
		c.reading.Lock()
		c.endReading(time.Now().Add(drainTimeout))
		c.reading.Unlock()
		_, _ = io.Copy(io.Discard, c.Conn)
	}()
	return err
}

// A Duplex is a connection whose directions end apart.
type Duplex interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Splice copies both ways until both have ended, one side has failed or is gone,
// or ctx ends, and then closes both. A side can be seen to go if it has the
// method Gone of [Conn].
func Splice(ctx context.Context, a, b Duplex) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, panics.Logged(closeBoth))()
	done := [2]chan struct{}{make(chan struct{}), make(chan struct{})}
	pump := func(i int, to, from Duplex) {
		defer panics.Handle(cancel)
		source := &source{r: from}
		if _ = Copy(to, source); source.failed {
			closeBoth() // after a reset, the other side's silence could last for ever
		}
		_ = to.CloseWrite()
		close(done[i])
		var gone <-chan struct{}
		if peer, ok := from.(interface{ Gone() <-chan struct{} }); ok {
			gone = peer.Gone()
		}
		select {
		case <-done[1-i]:
		case <-ctx.Done():
		case <-gone:
			closeBoth()
		}
	}
	var other sync.WaitGroup
	other.Go(panics.Logged(func() { pump(1, a, b) }))
	pump(0, b, a)
	other.Wait()
}

// A source tells the errors of a copy's reader from those of its writer.
type source struct {
	r      io.Reader
	failed bool
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.r.Read(p)
	s.failed = err != nil && !errors.Is(err, io.EOF)
	return n, err
}
