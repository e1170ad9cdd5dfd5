package tui

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"hearth/engine"
	"hearth/engine/permit"
	"hearth/engine/state"
)

func (a *app) key(msg tea.KeyPressMsg) {
	key := msg.String()
	switch {
	case a.leaving:
	case a.picker != nil:
		a.pickerKey(key)
	case a.chat.approval != nil && a.approvalKey(key):
	default:
		a.chatKey(key, msg)
	}
}

func (a *app) pickerKey(key string) {
	switch s, chosen := a.picker.Key(key); {
	case chosen && s.ID == "":
		a.start(a.workspace())
	case chosen:
		a.open(s.ID)
	case slices.Contains([]string{"q", "esc", "ctrl+c", "ctrl+d"}, key):
		a.leaving = true
	}
}

// approvalKey reports whether the pending approval took the key.
func (a *app) approvalKey(key string) bool {
	p, now := a.chat.approval, time.Now()
	var answer *engine.Answer
	handled := false
	switch {
	case p.Explaining && key == "esc":
		p.Explaining, handled = false, true
	case p.Explaining && key == "enter":
		answer, handled = &engine.Answer{N: p.N, Message: a.editor.Text()}, true
		p.Explaining = false
		a.editor.Clear()
	case !p.Explaining && p.Armed(now) && a.editor.Text() == "":
		answer, handled = p.Key(key)
	}
	p.Typed(now)
	if answer != nil {
		p.Answered = true
		a.enqueue(func(current state.Summary) func() {
			_, err := a.Client.Decide(a.ctx, current.ID, *answer)
			return func() {
				a.report(err)
				p.Answered = err == nil
			}
		})
	}
	return handled
}

func (a *app) chatKey(key string, msg tea.KeyPressMsg) {
	s, text := a.chat.summary, a.editor.Text()
	busy := s.Phase == state.Running || s.Phase == state.Waiting
	switch {
	case key == "enter" || key == "ctrl+s":
		a.enter(strings.TrimSpace(text), key == "ctrl+s")
	case key == "ctrl+c" && text != "":
		a.editor.Clear()
	case key == "esc" || key == "ctrl+c" && busy:
		a.send(func(id string) error { return a.Client.Stop(a.ctx, id) })
	case key == "ctrl+c" || key == "ctrl+d" && text == "":
		a.leaving = true
	case key == "shift+tab":
		a.setMode(nextMode)
	case key == "up" && text == "" && len(s.Queued) > 0:
		a.enqueue(func(current state.Summary) func() {
			text, err := a.Client.Withdraw(a.ctx, current.ID)
			return func() {
				a.report(err)
				a.paste(text)
			}
		})
	default:
		a.editor.Key(msg)
	}
}

func (a *app) enter(text string, steer bool) {
	switch {
	case text == "":
	case isCommand(text):
		a.command(text)
	default:
		a.editor.Clear()
		a.submit(text, steer)
	}
}

func (a *app) paste(text string) {
	if !a.editor.Insert(text) {
		a.warn("that is over the editor's limit of 10,000 lines; send it with `" + engine.SSH + " run --stdin`")
	}
}

func nextMode(m permit.Mode) permit.Mode {
	modes := permit.Modes()
	return modes[(slices.Index(modes, m)+1)%len(modes)]
}

func (a *app) setMode(choose func(permit.Mode) permit.Mode) {
	a.enqueue(func(current state.Summary) func() {
		mode := choose(current.Mode)
		var err error
		if current.ID != "" {
			err = a.Client.SetMode(a.ctx, current.ID, mode)
		}
		return func() {
			if a.report(err); err == nil {
				a.chat.summary.Mode = mode
			}
		}
	})
}
