// Package tui is the terminal interface: a Bubble Tea program that draws a
// session's events and sends the engine its inputs. It holds nothing that
// matters, so closing it loses nothing and stops nothing.
//
// Finished lines go to the terminal's own scrollback. The program's view is
// only what lies below them: work in progress, the editor and the footer.
package tui

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	uv "github.com/charmbracelet/ultraviolet"

	"hearth/engine"
	"hearth/tui/format"
	"hearth/workspace"
	"hearth/workspace/panics"
	"hearth/workspace/wire"
)

// Options say whose terminal this is, and what it opens on.
type Options struct {
	Client engine.Client
	Host   Host
	SSH    format.SSH
	// ChooseForServer is set for an admin.
	ChooseForServer func(context.Context, engine.ModelChoice) error
	// Workspace, if set, is the only one whose sessions are listed, and where new ones start.
	Workspace string
	// Session, if set, is opened at once.
	Session string

	In      io.Reader
	Out     io.Writer
	Environ []string // with TERM
	Window  wire.Window
	Resizes <-chan wire.Window
	// Now, if set, is the clock that ages and durations are shown by.
	Now func() time.Time
}

// A Host does for the terminal what the SSH commands do, so that the two cannot drift apart.
type Host interface {
	// Command runs a command line in a workspace, and returns all that it has printed, with
	// its tables fitted to a width. The text is safe to show.
	Command(ctx context.Context, workspace, line string, width int) (text string, ok bool)
	// Shell runs an interactive shell on the terminal. It fills in the console's outputs.
	Shell(ctx context.Context, workspace string, window wire.Window, console workspace.Console) error
}

// frameRate is Bubble Tea's highest. A key's echo waits for the next frame, and one with nothing new costs next to nothing.
const frameRate = 120

// A terminal that keeps titles on a stack gets its own back.
const pushTitle, popTitle = "\x1b[22;2t", "\x1b[23;2t"

// Run shows the interface until the person leaves or ctx ends. It returns the
// session that was open then, if any.
func Run(ctx context.Context, opts Options) (session string, err error) {
	outer := ctx
	ctx, cancel := context.WithCancel(ctx)
	opts.Out = &serialWriter{to: opts.Out}
	profile := colorprofile.Env(opts.Environ)
	a := newApp(ctx, opts, profile)
	// The keys come from a decoder. With no input at all, Bubble Tea would not ask what the terminal can do.
	noKeys := strings.NewReader("")
	program := tea.NewProgram(a, tea.WithInput(noKeys), tea.WithOutput(opts.Out), tea.WithEnvironment(opts.Environ),
		tea.WithColorProfile(profile), tea.WithWindowSize(a.width, a.height), tea.WithoutSignalHandler(), tea.WithFPS(frameRate))
	a.post = func(f func()) { program.Send(thenMsg(f)) }
	a.keyboard.listen(decoder{
		ctx: ctx, term: uv.Environ(opts.Environ).Getenv("TERM"), send: program.Send,
		fail: func(err error) { a.post(func() { a.err, a.leaving = err, true }) },
	})

	var relay sync.WaitGroup
	relay.Go(func() {
		defer panics.Handle(func(error) { program.Kill() }) // nothing else would end it when the client leaves
		for {
			select {
			case w := <-opts.Resizes:
				if !a.keyboard.resized(w) {
					width, height := size(w)
					program.Send(tea.WindowSizeMsg{Width: width, Height: height})
				}
			case <-ctx.Done():
				a.post(func() { a.leaving = true })
				return
			}
		}
	})
	_, _ = io.WriteString(opts.Out, pushTitle)
	_, err = program.Run()
	_, _ = io.WriteString(opts.Out, popTitle)
	if a.desk.dirty(a.editor.Unsent()) { // the program has failed before it could
		a.saveDraft()()
	}
	cancel()
	relay.Wait()
	a.chat.close()
	return a.chat.summary.ID, errors.Join(err, cmp.Or(a.err, context.Cause(outer)))
}

// A serialWriter takes one write at a time. Bubble Tea writes from two
// goroutines, and an SSH channel would mix their packets up.
type serialWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *serialWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}

// size returns a usable size. A client may report none, or one that would make
// the screen's buffer enormous.
func size(w wire.Window) (width, height int) {
	return min(max(cmp.Or(w.Columns, 80), 10), 1000), min(max(cmp.Or(w.Rows, 24), 5), 500)
}
