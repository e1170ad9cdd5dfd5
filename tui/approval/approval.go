// Package approval takes a person's answer to a pending approval, and tells
// that answer from typing that merely starts with the same letter.
//
// The editor stays live, and gets every key. A letter answers only if it stands
// alone: the keyboard rests before it, and then rests again or presses Enter.
package approval

import (
	"strings"
	"time"

	"hearth/engine/event"
	"hearth/tui/theme"
)

// Quiet is how long the keyboard must rest, before a letter and after it.
const Quiet = 500 * time.Millisecond

// A Choice is a key that answers. The zero value is none.
type Choice string

// The choices.
const (
	Yes     Choice = "y"
	Always  Choice = "a" // it lasts, so it needs Enter
	No      Choice = "n"
	Explain Choice = "r"
)

// A Prompt is one question on the screen.
type Prompt struct {
	event.Approval
	// Explaining means that the person is typing the reason for a denial.
	Explaining bool
	// Answered means that an answer is on its way.
	Answered bool

	lastKey time.Time
	typed   Choice // the last key, if it may turn out to be an answer
}

// New returns the prompt for an approval that appears now. Keys that are
// already on their way were not meant for it.
func New(a event.Approval, now time.Time) *Prompt { return &Prompt{Approval: a, lastKey: now} }

// Resting reports whether the keyboard has been quiet for long enough.
func (p *Prompt) Resting(now time.Time) bool { return now.Sub(p.lastKey) >= Quiet }

// Key notes a key, pressed when the editor held draft. It returns the choice that the key confirms.
func (p *Prompt) Key(key, draft string, now time.Time) (confirmed Choice) {
	if key == "enter" && strings.EqualFold(draft, string(p.typed)) {
		confirmed = p.typed
	}
	p.typed = ""
	switch c := Choice(strings.ToLower(key)); {
	case draft != "" || p.Explaining || p.Answered || !p.Resting(now):
	case c == Yes || c == No || c == Explain || c == Always && p.Always != "":
		p.typed = c
	}
	p.lastKey = now
	return confirmed
}

// Settled returns the choice that time has confirmed, once.
func (p *Prompt) Settled(draft string, now time.Time) (confirmed Choice) {
	if p.typed != Always && strings.EqualFold(draft, string(p.typed)) && p.Resting(now) {
		confirmed, p.typed = p.typed, ""
	}
	return confirmed
}

// View draws the choices, or why they are not on offer.
func (p *Prompt) View(draft string, now time.Time, width int) []string {
	switch {
	case p.Explaining:
		return theme.Wrap("  ", theme.Warn, "Say why not, or what to do instead. Enter denies; esc goes back.", width)
	case p.typed == Always:
		return theme.Wrap("  ", theme.Warn, "Press enter to allow exactly this from now on, in every session.", width)
	case p.typed != "" || p.Answered:
		return theme.Wrap("  ", theme.Dim, "…", width)
	case draft != "":
		return theme.Wrap("  ", theme.Warn, "Waiting for your answer. Send your draft first, or clear it with ctrl+c.", width)
	case !p.Resting(now):
		return theme.Wrap("  ", theme.Dim, "Waiting for your answer…", width)
	}
	offer := func(c Choice, meaning string) string {
		return "  " + theme.Warn.Bold(true).Render(string(c)) + " " + meaning
	}
	line := offer(Yes, "yes")
	if p.Always != "" {
		line += offer(Always, "always")
	}
	return []string{theme.Fit(line+offer(No, "no")+offer(Explain, "no, with a reason"), width)}
}
