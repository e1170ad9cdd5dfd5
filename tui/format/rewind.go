package format

import (
	"fmt"

	"hearth/engine"
	"hearth/engine/event"
	"hearth/tui/plain"
	"hearth/workspace/wire"
)

func rewound(r event.Rewound) string {
	what := "the files and the conversation were"
	switch {
	case r.Chat == nil:
		what = "the files were"
	case r.Files == "":
		what = "the conversation was"
	}
	return what + " taken back to " + destination(r.Turn)
}

func destination(turn int) string {
	if turn == 0 {
		return "before the last rewind"
	}
	return fmt.Sprintf("before turn %d", turn)
}

// Return reports a rewind, with all that it did not bring back.
func Return(asked engine.Rewind, done engine.Return) (lines []string) {
	if done.Chat {
		lines = append(lines, "the conversation is as it was "+destination(asked.Turn))
	}
	f := done.Files
	switch {
	case f == nil && asked.Files && asked.Turn > 0:
		return append(lines, fmt.Sprintf("the session has changed no file since the start of turn %d, so none was touched", asked.Turn))
	case f == nil:
		return lines
	case len(f.Changed.Names)+len(f.Blocked.Names) == 0:
		lines = append(lines, "the files were as "+destination(asked.Turn)+" already")
	}
	for _, part := range []struct {
		what  string
		names wire.Listing
	}{
		{"put back as " + destination(asked.Turn), f.Changed},
		{"of those, someone else had changed", f.Foreign},
		{"NOT put back", f.Blocked},
		{"left alone, as ignored", f.Ignored},
		{"left alone, as too large", f.TooLarge},
		{"left alone, as unreadable", f.Unreadable},
	} {
		if len(part.names.Names) > 0 {
			lines = append(lines, part.what+": "+plain.Line(part.names.String()))
		}
	}
	return lines
}
