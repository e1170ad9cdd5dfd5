package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// A Mux is a yamux session whose streams stop waiting as soon as it begins to close.
//
// In yamux 0.1.2 they spin from then until the goroutine that closes has got to
// them, and with a thousand of them that goroutine hardly runs. Only a deadline
// takes one out of its loop, so each that waits is given one that has passed.
type Mux struct {
	*yamux.Session

	mu      sync.Mutex
	closing atomic.Bool        // set under mu
	busy    map[*muxStream]int // reads and writes under way
}

// NewMux starts a session on a link. The role is [yamux.Client] or [yamux.Server].
func NewMux(role func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), link io.ReadWriteCloser, c *yamux.Config) (m *Mux, err error) {
	m = &Mux{busy: map[*muxStream]int{}}
	m.Session, err = role(&muxLink{ReadWriteCloser: link, mux: m}, c)
	return m, err
}

// dismiss ends all waits, best before yamux wakes the streams itself.
func (m *Mux) dismiss() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closing.Store(true)
	for s := range m.busy {
		_ = s.SetDeadline(time.Now())
	}
}

// Close ends the session and its link.
func (m *Mux) Close() error {
	m.dismiss()
	return m.Session.Close()
}

// IsClosed is true before any stream has seen the end.
func (m *Mux) IsClosed() bool { return m.closing.Load() || m.Session.IsClosed() }

// A muxLink sees yamux close by itself: after a failed read, or else by its call of Close.
type muxLink struct {
	io.ReadWriteCloser
	mux *Mux
	// frame holds a header until its payload comes. Only yamux's sending goroutine uses it.
	frame []byte
}

// Write sends a frame in one piece. yamux writes its header and its payload apart, and each would wake the peer.
func (l *muxLink) Write(p []byte) (int, error) {
	const headerSize, typeData = 12, 0 // as yamux's specification has them
	if len(l.frame) == 0 && (len(p) != headerSize || p[1] != typeData || binary.BigEndian.Uint32(p[8:]) == 0) {
		return l.ReadWriteCloser.Write(p)
	}
	if l.frame = append(l.frame, p...); len(l.frame) == headerSize {
		return len(p), nil
	}
	_, err := l.ReadWriteCloser.Write(l.frame)
	if l.frame = l.frame[:0]; err != nil {
		return 0, err
	}
	return len(p), nil
}

func (l *muxLink) Read(p []byte) (int, error) {
	n, err := l.ReadWriteCloser.Read(p)
	if n == 0 && err != nil {
		l.mux.dismiss()
	}
	return n, err
}

func (l *muxLink) Close() error {
	l.mux.dismiss()
	return l.ReadWriteCloser.Close()
}

// Open opens a stream.
func (m *Mux) Open() (net.Conn, error) { return m.adopt(m.Session.Open()) }

// Accept waits for a stream that the peer has opened.
func (m *Mux) Accept() (net.Conn, error) { return m.adopt(m.Session.Accept()) }

func (m *Mux) adopt(stream net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return &muxStream{stream, m}, nil
}

type muxStream struct {
	net.Conn
	mux *Mux
}

// use reads or writes, and reports whether the session's end has cut that short.
func (s *muxStream) use(op func([]byte) (int, error), p []byte) (n int, cut bool, err error) {
	m := s.mux
	m.mu.Lock()
	if m.busy[s]++; m.closing.Load() {
		_ = s.SetDeadline(time.Now())
	}
	m.mu.Unlock()
	n, err = op(p)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.busy[s]--; m.busy[s] == 0 {
		delete(m.busy, s)
	}
	return n, m.closing.Load() && errors.Is(err, yamux.ErrTimeout), err
}

func (s *muxStream) Read(p []byte) (int, error) {
	n, cut, err := s.use(s.Conn.Read, p)
	if cut { // the peer's last words may have come together with the deadline
		n, cut, err = s.use(s.Conn.Read, p)
	}
	if cut {
		err = io.EOF
	}
	return n, err
}

func (s *muxStream) Write(p []byte) (int, error) {
	if s.mux.closing.Load() { // or an operation could answer as if its caller had cancelled it
		return 0, yamux.ErrStreamClosed
	}
	n, cut, err := s.use(s.Conn.Write, p)
	if cut {
		err = yamux.ErrStreamClosed
	}
	return n, err
}
