package tui

import (
	"context"
	"io"
	"sync"

	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

// A keyboard is the client's input, which can be lent to a shell. A read of an SSH
// channel cannot be cancelled, so one goroutine makes them all, and no key goes astray.
type keyboard struct {
	input chan []byte

	mu      sync.Mutex
	decoder decoder
	own     *loan            // the program's
	resizes chan wire.Window // the shell's, while it has the keyboard
	window  wire.Window      // the last that the shell has had
}

// A loan reads the keyboard until it is ended.
type loan struct {
	input <-chan []byte
	ended chan struct{}
	rest  []byte
}

func newKeyboard(ctx context.Context, in io.Reader) *keyboard {
	k := &keyboard{input: make(chan []byte)}
	k.own = k.lend()
	go func() { // it ends with the channel
		defer panics.Log()
		defer close(k.input)
		for buf := make([]byte, 4<<10); ; {
			n, err := in.Read(buf)
			if err != nil && n == 0 {
				return
			}
			select {
			case k.input <- append([]byte{}, buf[:n]...):
			case <-ctx.Done():
				return
			}
		}
	}()
	return k
}

func (k *keyboard) lend() *loan { return &loan{input: k.input, ended: make(chan struct{})} }

func (l *loan) Read(p []byte) (int, error) {
	for len(l.rest) == 0 {
		var open bool
		select {
		case l.rest, open = <-l.input:
		case <-l.ended:
		}
		if !open {
			return 0, io.EOF
		}
	}
	n := copy(p, l.rest)
	l.rest = l.rest[n:]
	return n, nil
}

// listen starts to pass the keys on to the program.
func (k *keyboard) listen(d decoder) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.decoder = d
	k.decoder.start(k.own)
}

// suspend ends the program's input, and returns a shell's.
func (k *keyboard) suspend(window wire.Window) (*loan, <-chan wire.Window) {
	k.mu.Lock()
	defer k.mu.Unlock()
	close(k.own.ended)
	k.resizes, k.window = make(chan wire.Window, 1), window
	return k.lend(), k.resizes
}

// resume takes the keyboard back, and returns the window as it now is.
func (k *keyboard) resume(shell *loan) wire.Window {
	k.mu.Lock()
	defer k.mu.Unlock()
	close(shell.ended)
	k.own, k.resizes = k.lend(), nil
	k.decoder.start(k.own)
	return k.window
}

// resized reports whether a shell has taken the new size.
func (k *keyboard) resized(w wire.Window) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.resizes == nil {
		return false
	}
	select {
	case <-k.resizes: // only the last counts
	default:
	}
	k.resizes <- w
	k.window = w
	return true
}
