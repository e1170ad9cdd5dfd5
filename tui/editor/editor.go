// Package editor is where a person types a prompt.
package editor

import (
	"strings"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"hearth/tui/theme"
)

// maxLines is the most that the text area holds; it drops what is pasted past that.
const maxLines = 10000

// An Editor is a text area that grows with its text. Enter is not its key.
type Editor struct{ area textarea.Model }

// New returns an empty editor.
func New() *Editor {
	area := textarea.New()
	area.ShowLineNumbers, area.DynamicHeight, area.MaxWidth, area.MaxContentHeight = false, true, 0, 1<<30
	area.SetPromptFunc(2, func(p textarea.PromptInfo) string {
		if p.LineNumber == 0 {
			return "❯ "
		}
		return "  "
	})
	look := textarea.StyleState{Prompt: theme.Accent, Placeholder: theme.Dim}
	area.SetStyles(textarea.Styles{Focused: look, Blurred: look, Cursor: textarea.CursorStyle{Shape: tea.CursorBlock, Blink: true}})
	area.SetVirtualCursor(false) // the terminal's own blinks without traffic
	area.KeyMap.InsertNewline = key.NewBinding(key.WithKeys("ctrl+j", "alt+enter", "shift+enter"))
	area.Focus()
	return &Editor{area}
}

// Resize fits the editor to a terminal.
func (e *Editor) Resize(width, height int) {
	e.area.MaxHeight = min(max(height/3, 1), 10)
	e.area.SetWidth(width)
}

// Key handles a key. The text area's commands are dropped: all that they do is
// blink a drawn cursor and use the clipboard, which here would be the server's.
func (e *Editor) Key(msg tea.KeyPressMsg) { e.area, _ = e.area.Update(msg) }

// tab stands for a pasted tab, which the text area would turn into spaces.
const tab = "␉"

var pasted = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", tab)

// Insert adds text at the cursor. It reports false, and adds nothing, if the text has too many lines.
func (e *Editor) Insert(text string) bool {
	text = pasted.Replace(text)
	if e.area.LineCount()+strings.Count(text, "\n") > maxLines {
		return false
	}
	e.area, _ = e.area.Update(tea.PasteMsg{Content: text})
	return true
}

// Text returns what has been typed.
func (e *Editor) Text() string { return strings.ReplaceAll(e.area.Value(), tab, "\t") }

// Clear empties the editor.
func (e *Editor) Clear() { e.area.Reset() }

// View returns the editor's lines, and its cursor within them.
func (e *Editor) View(placeholder string) ([]string, *tea.Cursor) {
	e.area.Placeholder = theme.Fit(placeholder, e.area.Width())
	return strings.Split(e.area.View(), "\n"), e.area.Cursor()
}
