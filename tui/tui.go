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
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"hearth/engine"
	"hearth/tui/format"
	"hearth/workspace/wire"
)

// Options say whose terminal this is, and what it opens on.
type Options struct {
	Client engine.Client
	SSH    format.SSH
	// Workspace, if set, is the only one whose sessions are listed, and where new ones start.
	Workspace string
	// Session, if set, is opened at once.
	Session string

	In      io.Reader
	Out     io.Writer
	Environ []string // with TERM
	Window  wire.Window
	Resizes <-chan wire.Window
}

// Run shows the interface until the person leaves or ctx ends. It returns the
// session that was open then, if any.
func Run(ctx context.Context, opts Options) (session string, err error) {
	outer := ctx
	ctx, cancel := context.WithCancel(ctx)
	profile := colorprofile.Env(opts.Environ)
	a := newApp(ctx, opts, profile)
	program := tea.NewProgram(a, tea.WithInput(opts.In), tea.WithOutput(opts.Out), tea.WithEnvironment(opts.Environ),
		tea.WithColorProfile(profile), tea.WithWindowSize(a.width, a.height), tea.WithoutSignalHandler())

	var relay sync.WaitGroup
	relay.Go(func() {
		for {
			select {
			case w := <-opts.Resizes:
				width, height := size(w)
				program.Send(tea.WindowSizeMsg{Width: width, Height: height})
			case <-ctx.Done():
				program.Send(leaveMsg{})
				return
			}
		}
	})
	_, err = program.Run()
	cancel()
	relay.Wait()
	a.chat.close()
	return a.chat.summary.ID, errors.Join(err, cmp.Or(a.err, context.Cause(outer)))
}

// size returns a usable size. A client may report none, or one that would make
// the screen's buffer enormous.
func size(w wire.Window) (width, height int) {
	return min(max(cmp.Or(w.Columns, 80), 10), 1000), min(max(cmp.Or(w.Rows, 24), 5), 500)
}
