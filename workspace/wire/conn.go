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
}

// NewConn takes a stream over.
func NewConn(stream net.Conn) *Conn {
	c := &Conn{Conn: stream, gone: make(chan struct{})}
	c.markGone = sync.OnceFunc(func() {
		close(c.gone)
		_ = stream.SetWriteDeadline(time.Now()) // nobody will make room for it
	})
	return c
}

// Gone is closed once the peer has closed altogether, and all that it sent has been read.
func (c *Conn) Gone() <-chan struct{} { return c.gone }

func (c *Conn) Read(p []byte) (n int, err error) {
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
	_ = c.Conn.SetReadDeadline(time.Time{})
	go func() { // ends with the stream, or soon after Close
		_, _ = c.Conn.Read(make([]byte, 1))
		c.markGone()
	}()
	return io.EOF
}

// SetReadDeadline has no effect once reading has ended, when it would only disturb the watch for [Conn.Gone].
func (c *Conn) SetReadDeadline(t time.Time) error {
	if c.reading.TryLock() {
		defer c.reading.Unlock()
		if c.ended {
			return nil
		}
	}
	return c.Conn.SetReadDeadline(t)
}

// SetDeadline sets both deadlines.
func (c *Conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *Conn) Write(p []byte) (n int, err error) {
	const most = 64 << 10
	for n < len(p) {
		chunk := p[n:min(n+most, len(p))]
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
	c.frame = appendFrame(c.frame[:0], Data, payload)
	_, err := c.Conn.Write(c.frame)
	if err != nil {
		c.frame = nil // yamux may still be reading it
	}
	return err
}

// Close ends both directions, and any Read or Write that waits.
func (c *Conn) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	_ = c.Conn.SetDeadline(time.Now())
	err := c.Conn.Close()
	go func() { // the peer sees the end only if it is not stuck in a write
		c.reading.Lock()
		_ = c.Conn.SetReadDeadline(time.Now().Add(drainTimeout))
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

// Splice copies both ways until both have ended, one side is gone or ctx ends,
// and then closes both. A side can be seen to go if it has the method Gone of [Conn].
func Splice(ctx context.Context, a, b Duplex) {
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	done := [2]chan struct{}{make(chan struct{}), make(chan struct{})}
	pump := func(i int, to, from Duplex) {
		// Hiding ReadFrom and WriteTo keeps io.Copy to plain reads and writes.
		_, _ = io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
		_ = to.CloseWrite()
		close(done[i])
		var gone <-chan struct{}
		if peer, ok := from.(interface{ Gone() <-chan struct{} }); ok {
			gone = peer.Gone()
		}
		select {
		case <-done[1-i]:
		case <-gone:
			closeBoth()
		}
	}
	var other sync.WaitGroup
	other.Go(func() { pump(1, a, b) })
	pump(0, b, a)
	other.Wait()
}
