// Package approval takes a person's answer to a pending approval, and tells
// that answer from typing that merely starts with the same letter.
//
// The editor stays live, and gets every key. A letter answers only if it stands
// alone: the keyboard rests before it, and then rests again or presses Enter.
package approval

import (
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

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
	Session Choice = "s"
	Always  Choice = "a"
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
	case p.offers(c):
		p.typed = c
	}
	p.lastKey = now
	return confirmed
}

func (p *Prompt) offers(c Choice) bool {
	switch c {
	case Yes, No:
		return p.Kind != event.Question // whose answer is whatever is typed
	case Explain:
		return p.Kind == event.Permission
	case Session, Always:
		return p.Always != ""
	}
	return false
}

// consequence says what the typed choice would do, if that lasts. Such a choice needs Enter.
func (p *Prompt) consequence() string {
	switch {
	case p.typed == Always:
		return "allow exactly this from now on, in every session"
	case p.typed == Session:
		return "allow exactly this for the rest of this session"
	case p.typed == Yes && p.Kind == event.Plan:
		return "leave plan mode and carry the plan out"
	case p.typed == No && p.Kind == event.Plan:
		return "drop the plan"
	}
	return ""
}

// Settled returns the choice that time has confirmed, once.
func (p *Prompt) Settled(draft string, now time.Time) (confirmed Choice) {
	if p.consequence() == "" && strings.EqualFold(draft, string(p.typed)) && p.Resting(now) {
		confirmed, p.typed = p.typed, ""
	}
	return confirmed
}

// View draws the choices, or why they are not on offer.
func (p *Prompt) View(draft string, now time.Time, width int) []string {
	switch {
	case p.Explaining:
		return theme.Wrap("  ", theme.Warn, "Say why not, or what to do instead. Enter denies; esc goes back.", width)
	case p.consequence() != "":
		return theme.Wrap("  ", theme.Warn, "Press enter to "+p.consequence()+".", width)
	case p.typed != "" || p.Answered:
		return theme.Wrap("  ", theme.Dim, "…", width)
	case p.Kind == event.Question && len(p.Options) > 0:
		return theme.Wrap("  ", theme.Warn, "Type a number or your own answer, then enter.", width)
	case p.Kind == event.Question:
		return theme.Wrap("  ", theme.Warn, "Type your answer, then enter.", width)
	case p.Kind == event.Plan && (draft != "" || !p.Resting(now)):
		return theme.Wrap("  ", theme.Dim, "What you send revises the plan.", width)
	case p.Kind == event.Plan:
		return choices(width, offer(Yes, "carry it out"), offer(No, "drop it"), theme.Dim.Render("or type what to change"))
	case draft != "":
		return theme.Wrap("  ", theme.Warn, "Waiting for your answer. Send your draft first, or clear it with ctrl+c.", width)
	case !p.Resting(now):
		return theme.Wrap("  ", theme.Dim, "Waiting for your answer…", width)
	}
	offers := []string{offer(Yes, "yes")}
	if p.Always != "" {
		offers = append(offers, offer(Session, "this session"), offer(Always, "always"))
	}
	return choices(width, append(offers, offer(No, "no"), offer(Explain, "no, with a reason"))...)
}

func offer(c Choice, meaning string) string {
	return theme.Warn.Bold(true).Render(string(c)) + " " + meaning
}

// choices puts offers on as few lines as will hold them.
func choices(width int, offers ...string) []string {
	lines := []string{""}
	for _, o := range offers {
		if last := lines[len(lines)-1]; last != "" && ansi.StringWidth(last+"  "+o) > width {
			lines = append(lines, "")
		}
		lines[len(lines)-1] = theme.Fit(lines[len(lines)-1]+"  "+o, width)
	}
	return lines
}
