package tui

import (
	"context"
	"io"

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"

	"hearth/workspace/panics"
)

// A decoder turns the bytes that a terminal sends into the program's messages. Bubble Tea would run the same
// parser, but on a goroutine where a panic ends the daemon, and some sequences of bytes do make it panic.
type decoder struct {
	ctx  context.Context
	term string // the client's TERM
	send func(tea.Msg)
	// fail is told of a panic. Decoding does not go on after one, since the rest of a paste would be taken for keys.
	fail func(error)
}

// start decodes keys until they end.
func (d decoder) start(keys io.Reader) {
	events := make(chan uv.Event)
	go func() {
		defer close(events)
		defer panics.Handle(d.fail)
		if err := uv.NewTerminalReader(keys, d.term).StreamEvents(d.ctx, events); err != nil {
			d.fail(err)
		}
	}()
	go func() {
		defer panics.Handle(d.fail)
		for event := range events {
			d.send(event)
		}
	}()
}
