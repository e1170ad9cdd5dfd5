package supervise

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"golang.org/x/time/rate"

	"hearth/workspace/panics"
)

const (
	// MaxMessageBytes bounds one message of a program's.
	MaxMessageBytes = 16 << 20
	maxLogBytes     = 32 << 10
	// A program's output is read no faster than this, so that one that floods
	// waits for the daemon instead of keeping it busy. Each line counts lineWeight more.
	bytesPerSecond, lineWeight = 8 << 20, 1 << 10
)

// A Run runs a program until that exits or ctx ends.
type Run func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (status int, err error)

// A Life is one run of a program.
type Life struct {
	// Fail ends it. The first cause is the one that people are told.
	Fail    context.CancelCauseFunc
	helpers sync.WaitGroup
	log     io.Writer
}

// Spawn starts a goroutine that ends with the life, which waits for it. A panic there ends the life.
func (l *Life) Spawn(f func()) {
	l.helpers.Go(func() {
		defer panics.Handle(l.Fail)
		f()
	})
}

// Pipe starts a program that speaks JSON in lines, and returns its output and
// its input. Both close when ctx ends. Its exit ends the life.
func (l *Life) Pipe(ctx context.Context, run Run) (io.ReadCloser, io.WriteCloser) {
	stdin, toProgram := io.Pipe()
	fromProgram, stdout := io.Pipe()
	context.AfterFunc(ctx, panics.Logged(func() { _, _ = stdin.Close(), fromProgram.Close() }))
	pace := rate.NewLimiter(bytesPerSecond, bytesPerSecond)
	l.Spawn(func() {
		out := &sorter{messages: stdout, rest: l.log}
		status, err := run(ctx, stdin, paced{ctx, pace, out}, paced{ctx, pace, l.log})
		if _, _ = l.log.Write(out.line); err == nil { // its last words may lack a line's end
			err = fmt.Errorf("it exited with status %d", status)
		}
		l.Fail(err)
	})
	return fromProgram, toProgram
}

type paced struct {
	life context.Context
	pace *rate.Limiter
	to   io.Writer
}

func (w paced) Write(p []byte) (int, error) {
	if err := w.pace.WaitN(w.life, min(len(p)+lineWeight*bytes.Count(p, []byte("\n")), bytesPerSecond)); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}

// A sorter passes on the lines of a program's output that may be messages. Many
// print a banner or their own log there too, which goes with their errors instead.
type sorter struct {
	messages, rest io.Writer
	line           []byte // so far
}

func (s *sorter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if s.line = append(s.line, part...); part[len(part)-1] != '\n' && len(s.line) <= MaxMessageBytes {
			continue
		}
		to, line := s.rest, s.line
		if s.line = nil; line[0] == '{' && (len(line) > MaxMessageBytes || bytes.Contains(line, []byte(`"jsonrpc"`))) {
			to = s.messages // whose reader names the limit
		}
		if _, err := to.Write(line); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-maxLogBytes, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.text), "")
}
