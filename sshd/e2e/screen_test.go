package e2e

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// A screen is a program on a pseudo-terminal, seen through a terminal emulator.
type screen struct {
	h      *host
	cmd    *exec.Cmd
	pty    *os.File
	change chan struct{} // signals new output, and is closed at its end

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      strings.Builder
}

// terminal runs one of ada's command lines with ssh -t.
func (h *host) terminal(line string, columns, rows int) *screen {
	h.Helper()
	return h.onScreen(h.ada.Command(line, "-t"), columns, rows)
}

func (h *host) onScreen(cmd *exec.Cmd, columns, rows int) *screen {
	h.Helper()
	cmd.Env = append(cmd.Environ(), "TERM=xterm-256color")
	s := &screen{h: h, cmd: cmd, change: make(chan struct{}, 1), emulator: vt.NewEmulator(columns, rows)}
	var err error
	s.pty, err = pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)})
	h.must(err)
	go func() { // the emulator's answers to queries
		_, _ = io.Copy(s.pty, s.emulator)
		_, _ = io.Copy(io.Discard, s.emulator)
	}()
	go func() {
		_, _ = io.Copy(s, s.pty)
		close(s.change)
	}()
	h.Cleanup(func() {
		_ = cmd.Process.Kill()
		s.exit()
		_ = s.emulator.InputPipe().(io.Closer).Close() // its own Close races with Read
		_ = s.pty.Close()
	})
	return s
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.raw.Write(p)
	n, err := s.emulator.Write(p)
	select {
	case s.change <- struct{}{}:
	default:
	}
	return n, err
}

// text returns the scrollback and the screen.
func (s *screen) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all strings.Builder
	for _, line := range s.emulator.Scrollback().Lines() {
		all.WriteString(line.String() + "\n")
	}
	return all.String() + s.emulator.String()
}

func (s *screen) bytes() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.raw.String()
}

// see waits until the terminal shows each of parts, in this order.
func (s *screen) see(parts ...string) {
	s.h.Helper()
	shows := func() bool {
		rest, found := s.text(), true
		for i := 0; found && i < len(parts); i++ {
			_, rest, found = strings.Cut(rest, parts[i])
		}
		return found
	}
	for giveUp, open := time.After(time.Minute), true; !shows(); {
		if !open {
			s.h.Fatalf("the terminal does not show %q:\n%s", parts, s.text())
		}
		select {
		case _, open = <-s.change:
		case <-giveUp:
			open = false
		}
	}
}

func (s *screen) press(keys string) {
	s.h.Helper()
	_, err := s.pty.WriteString(keys)
	s.h.must(err)
}

func (s *screen) resize(columns, rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emulator.Resize(columns, rows)
	s.h.must(pty.Setsize(s.pty, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}))
}

// exit waits for the program's end, and returns its status.
func (s *screen) exit() int {
	stuck := time.AfterFunc(time.Minute, func() { _ = s.cmd.Process.Kill() })
	defer stuck.Stop()
	for range s.change { //nolint:revive // all the output is on the screen once this is closed
	}
	_ = s.cmd.Wait()
	return s.cmd.ProcessState.ExitCode()
}

// Keys, as a terminal sends them.
const (
	enter    = "\r"
	escape   = "\x1b"
	up       = "\x1b[A"
	down     = "\x1b[B"
	shiftTab = "\x1b[Z"
	ctrlC    = "\x03"
	ctrlD    = "\x04"
	ctrlJ    = "\n"
	ctrlS    = "\x13"
)

func paste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }
