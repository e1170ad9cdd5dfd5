package tui

import (
	"cmp"
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"

	"hearth/engine/state"
	"hearth/tui/dialog"
	"hearth/tui/editor"
	"hearth/tui/scrollback"
	"hearth/tui/theme"
	"hearth/tui/transcript"
	"hearth/workspace"
)

const (
	// maxBacklog is how many lines may wait for the viewer to close before the session's events do too.
	maxBacklog   = 2000
	greetingWait = 100 * time.Millisecond
)

// app is the program's model. Of the viewer, a dialog, the home screen and the
// chat, the first that there is has the screen and the keyboard.
type app struct {
	Options
	ctx           context.Context
	width, height int
	keyboard      *keyboard
	post          func(func()) // runs a function on the program's goroutine, from any other

	printer scrollback.Printer
	viewer  *viewer
	dialog  dialog.Dialog
	dismiss func() // is called, if set, when Esc closes the dialog
	home    *homeScreen
	chat    *chat

	editor     *editor.Editor
	desk       desk
	completion completion
	errands    []*errand
	early      []tea.Msg // keys and pastes that have come before the first screen
	ready      bool
	// greetBy is when the greeting is printed, if the first screen is not ready before. Printing
	// draws the view at once, so the two together spare that screen the wait for a frame.
	greetBy   time.Time
	attention attention
	lastKey   string
	hinting   bool

	// jobs are calls to the engine, made one at a time so that they take effect in the
	// order that they were typed. Those that a job gives rise to go before the rest.
	jobs    []job
	working bool
	cmds    []tea.Cmd // to start after this message
	drawn   time.Time
	beating bool      // a beat is on its way
	wake    time.Time // when the next tick is due, if one is
	// whenPrinted takes the terminal once nothing is left to print, and the program is absent until that ends.
	whenPrinted func() tea.Cmd
	absent      bool
	leaving     bool
	err         error

	view tea.View
	rows int // that it has
}

// A job calls the engine, off the program's goroutine, and returns what to do back on it, or nil.
type job func() (then func())

type (
	thenMsg func()
	doneMsg func()
	tickMsg time.Time
	beatMsg struct{}
)

func newApp(ctx context.Context, opts Options, profile colorprofile.Profile) *app {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	a := &app{Options: opts, ctx: ctx, keyboard: newKeyboard(ctx, opts.In), printer: scrollback.Printer{Profile: profile}, editor: editor.New()}
	a.chat = newChat(ctx, opts, state.Summary{}, nil)
	a.width, a.height = size(opts.Window)
	a.editor.Resize(a.width, a.height)
	return a
}

// Init implements [tea.Model].
func (a *app) Init() tea.Cmd {
	a.print(theme.Fit(theme.Accent.Bold(true).Render("Hearth")+theme.Dim.Render(" · "+a.Client.User()+" · /help lists keys and commands"), a.width))
	a.greetBy = time.Now().Add(greetingWait)
	if a.Session != "" {
		a.open(a.Session)
	} else {
		a.goHome()
	}
	a.aside(func() func() {
		history, _ := a.Client.History(a.ctx) // the editor works without
		return func() { a.editor.Learn(history) }
	})
	if a.printer.Profile >= colorprofile.ANSI256 {
		a.cmds = append(a.cmds, tea.RequestBackgroundColor)
	}
	return a.settle()
}

// Update implements [tea.Model].
func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		a.resize(msg.Width, msg.Height)
	case tea.BackgroundColorMsg:
		a.printer.Palette = theme.PaletteFor(msg.Color, a.printer.Profile)
	case tea.FocusMsg:
		a.attention.focus = focused
		a.glanceIfStale()
	case tea.BlurMsg:
		a.attention.focus = blurred
	case tea.KeyPressMsg, tea.PasteMsg:
		a.input(msg)
	case scrollback.Printed:
		a.printer.Done()
	case thenMsg:
		if msg != nil {
			msg()
		}
	case doneMsg:
		rest := a.jobs
		if a.jobs, a.working = nil, false; msg != nil {
			msg()
		}
		a.jobs = slices.Concat(a.jobs, rest)
	case beatMsg:
		if wait := time.Until(a.drawn.Add(transcript.Beat)); wait > 0 { // tokens keep it moving
			return a, beat(wait)
		}
		a.beating = false
	case tickMsg:
		if a.wake.Equal(time.Time(msg)) {
			a.wake = time.Time{}
		}
	}
	return a, a.settle()
}

func (a *app) resize(width, height int) {
	changed := width != a.width
	a.width, a.height = width, height
	if a.editor.Resize(width, height); a.viewer != nil && changed {
		a.fill(a.viewer)
	}
}

// settle draws the view, and starts whatever the new state calls for.
func (a *app) settle() tea.Cmd {
	now := time.Now()
	a.drawn = now
	if !a.ready && (a.home != nil || a.chat.summary.Mode != "" || !a.working && len(a.jobs) == 0) {
		a.ready = true
		for _, msg := range a.early {
			a.input(msg)
		}
		a.early = nil
	}
	if a.ready || !now.Before(a.greetBy) {
		a.greetBy = time.Time{}
	}
	if p := a.asking(); p != nil && !a.leaving {
		a.answer(p.Settle(a.editor.Draft(), now))
	}
	if a.leaving {
		a.viewer, a.whenPrinted = nil, nil
	}
	a.keepDraft(now)
	a.complete()
	a.lookIn(now)
	if a.whenPrinted != nil && a.printer.Idle() {
		a.cmds, a.whenPrinted, a.absent = append(a.cmds, a.whenPrinted()), nil, true
	}
	if rows := a.draw(); a.viewer == nil && !a.absent && a.greetBy.IsZero() { // what is printed on the other screen is lost
		a.cmds = append(a.cmds, a.printer.Flush(a.height-rows-1))
	}
	if !a.working && len(a.jobs) > 0 {
		next := a.jobs[0]
		a.jobs, a.working, a.cmds = a.jobs[1:], true, append(a.cmds, func() tea.Msg { return doneMsg(next()) })
	}
	switch {
	case a.leaving && a.printer.Idle() && !a.working:
		if a.err == nil {
			a.chat.close()
		}
		return tea.Quit
	case a.leaving:
	case a.printer.Idle() || a.viewer != nil && a.printer.Backlog() < maxBacklog: // a slow link gets fewer, larger updates
		a.watch()
	}
	a.schedule(now)
	cmds := a.cmds
	a.cmds = nil
	return tea.Batch(cmds...)
}

// schedule sets a tick for when the view next changes with time alone. If it
// never does, the program sends nothing and uses no processor.
func (a *app) schedule(now time.Time) {
	times := []time.Time{a.greetBy, a.desk.due, a.chat.glanceDue}
	if s := a.chat.summary; a.viewer == nil && (s.State() == state.Running || s.Upkeep != nil && !s.Open() || len(a.errands) > 0) {
		if !a.beating {
			a.beating, a.cmds = true, append(a.cmds, beat(transcript.Beat))
		}
	}
	if p := a.asking(); p != nil {
		times = append(times, p.Due(a.editor.Draft()))
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return
	}
	if due := slices.MinFunc(times, time.Time.Compare); a.wake.IsZero() || due.Before(a.wake) {
		a.wake, a.cmds = due, append(a.cmds, tea.Tick(due.Sub(now), func(time.Time) tea.Msg { return tickMsg(due) }))
	}
}

// beat moves the spinner on, after a while.
func beat(wait time.Duration) tea.Cmd {
	return tea.Tick(wait, func(time.Time) tea.Msg { return beatMsg{} })
}

// print adds to the scrollback something that is not the session's own.
func (a *app) print(lines ...string) {
	a.printer.Add(lines...)
	a.chat.transcript.Interrupt()
	a.chat.buried = true
}

// say prints a message of Hearth's.
func (a *app) say(style lipgloss.Style, message string) {
	a.print("")
	a.print(theme.Wrap("  ", style, a.SSH.Advice(message), a.width)...)
}

func (a *app) warn(message string) {
	a.print("")
	a.print(theme.Wrap(theme.Warn.Render("! "), theme.Warn, a.SSH.Advice(message), a.width)...)
}

func (a *app) report(err error) {
	if err != nil && a.ctx.Err() == nil {
		a.warn(err.Error())
	}
}

func (a *app) owns(s state.Summary) bool { return s.User == a.Client.User() }

// here returns the user's own workspace that commands are about.
func (a *app) here() string {
	if a.owns(a.chat.summary) {
		return a.chat.summary.Workspace
	}
	return cmp.Or(a.Workspace, workspace.Main)
}

func (a *app) enqueue(j job) { a.jobs = append(a.jobs, j) }

// inTurn runs f once all that was typed before it has taken effect.
func (a *app) inTurn(f func()) {
	if !a.working && len(a.jobs) == 0 {
		f()
		return
	}
	a.enqueue(func() func() { return f })
}

// send queues a call about the open session, whose effect will show in its events.
func (a *app) send(call func(id string) error) {
	if id := a.chat.summary.ID; id != "" {
		a.enqueue(func() func() {
			err := call(id)
			return func() { a.report(err) }
		})
	}
}

// aside starts a job at once. It must be one whose order does not matter.
func (a *app) aside(j job) { a.cmds = append(a.cmds, func() tea.Msg { return thenMsg(j()) }) }
