package egress

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"sync"

	"hearth/workspace/panics"
)

// tunnel answers a CONNECT. It returns when both directions have ended, or the client's connection has.
func (s *server) tunnel(w http.ResponseWriter, r *http.Request) {
	t, err := parseTarget(r.URL.Host)
	if err != nil {
		w.Header().Set("Connection", "close") // what follows the header is no request
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// r's own context ends at a half-close, which a tunnel must outlive.
	c := clientOf(r)
	far, err := s.proxy.dial(c.ctx, t)
	if err != nil {
		w.Header().Set("Connection", "close")
		s.fail(w, err)
		return
	}
	defer far.Close()
	_, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		s.fail(w, err)
		return
	}
	defer c.Close()
	defer context.AfterFunc(c.ctx, panics.Logged(func() { far.Close() }))()
	if _, err := io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
		splice(&resumed{c, buffered(buffers.Reader)}, far)
	}
}

// splice copies both ways, and passes on the end of each.
func splice(near, far stream) {
	var upload sync.WaitGroup
	upload.Go(func() {
		defer panics.Handle(func(error) { _, _ = near.Close(), far.Close() })
		// If far takes no more, what it has said by then must still be delivered.
		_, _ = io.Copy(far, near)
		_ = far.CloseWrite()
	})
	if _, err := io.Copy(near, far); err != nil {
		near.Close()
		far.Close()
	}
	_ = near.CloseWrite() // if near has gone, its last words must still be delivered
	upload.Wait()
}

// A resumed is a stream of which some bytes were read along with a header.
type resumed struct {
	stream
	early []byte
}

func (r *resumed) Read(p []byte) (int, error) {
	if len(r.early) == 0 {
		return r.stream.Read(p)
	}
	n := copy(p, r.early)
	r.early = r.early[n:]
	return n, nil
}

// buffered returns what in has read but not yet given out.
func buffered(in *bufio.Reader) []byte {
	early, _ := in.Peek(in.Buffered()) // cannot fail
	return early
}
