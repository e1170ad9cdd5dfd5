package worker

import (
	"bytes"
	"io"
	"sync"
	"time"

	"hearth/workspace/jobs/printout"
	"hearth/workspace/mask"
	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

// progressInterval is the least time between two reports, and before the first: most commands are over by then.
const progressInterval = 200 * time.Millisecond

// A progress reports the last lines of a command's output while it runs. It never holds the command up.
type progress struct {
	mu    sync.Mutex
	tail  []byte
	cut   bool // tail starts in the middle of a line
	grown chan struct{}

	secrets *mask.Set
}

func (p *progress) Write(output []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tail = append(p.tail, output...)
	if over := len(p.tail) - wire.MaxTailBytes; over > 0 {
		p.tail, p.cut = p.tail[:copy(p.tail, p.tail[over:])], true
	}
	select {
	case p.grown <- struct{}{}:
	default:
	}
	return len(output), nil
}

// lines returns only whole ones, since half a secret could not be masked.
func (p *progress) lines() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	whole := p.tail[:bytes.LastIndexAny(p.tail, "\r\n")+1]
	if p.cut {
		whole = whole[bytes.IndexAny(whole, "\r\n")+1:]
	}
	return printout.Text{Raw: whole}.Digest(p.secrets, nil)
}

// report writes to a call's stream until stop, after which the result can follow.
func report(stream io.Writer, secrets *mask.Set) (_ io.Writer, stop func()) {
	p, stopped := &progress{grown: make(chan struct{}, 1), secrets: secrets}, make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		defer panics.Log()
		for {
			select {
			case <-p.grown:
			case <-stopped:
				return
			}
			select {
			case <-time.After(progressInterval):
				_ = wire.WriteFrame(stream, wire.Stdout, []byte(p.lines())) // the result will meet the same failure
			case <-stopped:
				return
			}
		}
	})
	return p, func() { close(stopped); reporter.Wait() }
}
