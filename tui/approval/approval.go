// Package approval takes a person's answer to a pending approval.
package approval

import (
	"time"

	"hearth/engine"
	"hearth/engine/event"
	"hearth/tui/theme"
)

// Quiet is how long the keyboard must rest before a key can answer. Keys that
// were on their way when the question appeared were not meant for it.
const Quiet = 600 * time.Millisecond

// A Prompt is one question on the screen.
type Prompt struct {
	event.Approval
	// Explaining means that the person is typing the reason for a denial.
	Explaining bool
	// Answered means that an answer is on its way.
	Answered bool

	lastKey time.Time
}

// New returns the prompt for an approval that appears now.
func New(a event.Approval, now time.Time) *Prompt { return &Prompt{Approval: a, lastKey: now} }

// Armed reports whether a key pressed now would answer.
func (p *Prompt) Armed(now time.Time) bool { return !p.Answered && now.Sub(p.lastKey) >= Quiet }

// Typed notes a key that was not an answer.
func (p *Prompt) Typed(now time.Time) { p.lastKey = now }

// Key handles a key while the prompt is armed. It reports whether the key was
// one of its own, and returns the answer if that gave one.
func (p *Prompt) Key(key string) (answer *engine.Answer, handled bool) {
	switch {
	case key == "y" || key == "n":
		return &engine.Answer{N: p.N, Allow: key == "y"}, true
	case key == "a" && p.Always != "":
		return &engine.Answer{N: p.N, Allow: true, Always: true}, true
	case key == "r":
		p.Explaining = true
		return nil, true
	}
	return nil, false
}

// View draws the choices. drafting says that the editor holds text, and so has the keys.
func (p *Prompt) View(now time.Time, drafting bool, width int) []string {
	switch {
	case p.Explaining:
		return theme.Wrap("  ", theme.Warn, "Say why not, or what to do instead. Enter denies; esc goes back.", width)
	case drafting:
		return theme.Wrap("  ", theme.Warn, "Waiting for your answer. Send your draft first, or clear it with ctrl+c.", width)
	case !p.Armed(now):
		return theme.Wrap("  ", theme.Dim, "Waiting for your answer…", width)
	}
	choice := func(key, meaning string) string { return "  " + theme.Warn.Bold(true).Render(key) + " " + meaning }
	line := choice("y", "yes")
	if p.Always != "" {
		line += choice("a", "always")
	}
	return []string{theme.Fit(line+choice("n", "no")+choice("r", "no, with a reason"), width)}
}
