package tui

import (
	"fmt"
	"strconv"

	"hearth/engine"
	"hearth/engine/state"
	"hearth/tui/format"
	"hearth/tui/theme"
)

// goBack runs /rewind or /fork, and reports false if its words make no sense.
func (a *app) goBack(name string, words []string) bool {
	words = append(words, "", "", "")
	turn, _ := strconv.Atoi(words[0])
	switch part := words[1]; {
	case a.chat.summary.ID == "":
		a.warn("there is no session yet")
		return false
	case name == "/fork" && (turn > 0 || words[0] == "") && part == "":
		a.fork(turn)
	case name == "/rewind" && words[0] == "undo" && part == "":
		a.rewind(engine.Rewind{})
	case name == "/rewind" && turn > 0 && (part == "" || part == "files" || part == "chat") && words[2] == "":
		a.rewind(engine.Rewind{Turn: turn, Files: part != "chat", Chat: part != "files"})
	default:
		a.warn(fmt.Sprintf("write /rewind N [files|chat], /rewind undo or /fork [N]; the last turn is %d", a.chat.summary.Turn))
		return false
	}
	return true
}

// rewind puts the turn's prompt back in the editor, to be mended and sent again.
func (a *app) rewind(asked engine.Rewind) {
	a.enqueue(func(current state.Summary) func() {
		done, err := a.Client.Rewind(a.ctx, current.ID, asked)
		return func() {
			if a.report(err); err != nil {
				return
			}
			a.print("")
			// The transcript tells of the conversation.
			for _, line := range format.Return(asked, engine.Return{Files: done.Files}) {
				a.print(theme.Wrap("  ", theme.Plain, line, a.width)...)
			}
			if done.Chat {
				a.paste(done.Prompt)
			}
		}
	})
}

func (a *app) fork(turn int) {
	a.enqueue(func(current state.Summary) func() {
		id, err := a.Client.Fork(a.ctx, current.ID, turn)
		return func() {
			if a.report(err); err == nil {
				a.open(id)
			}
		}
	})
}
