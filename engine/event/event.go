// Package event is the vocabulary of a session's log. The log is the session:
// its screen, its next request, its cost and its state are all derived from
// these events, in order. docs/architecture.md specifies how they follow each other.
//
// Events are stored as JSON, so a field's name and meaning may never change
// without a migration in package store.
package event

import (
	"encoding/json"
	"fmt"
	"time"
)

// An Event is one entry of a session's log.
type Event struct {
	Seq  int64 // from 1, without gaps
	Time time.Time
	Data Data
	// Wire holds the messages that the event adds to the conversation, encoded
	// as they are sent. Viewers' events come without it.
	Wire []string
	// Source is set if a fork has inherited the event.
	Source Source
}

// A Source names an inherited event in the log that first had it. That session may since have been removed.
type Source struct {
	Session string
	Seq     int64
}

// Data is what happened: one of this package's types.
type Data interface {
	// Type is the name that it is stored under.
	Type() string
}

// Decode reads stored data. An unknown type is an error, never skipped: the
// state after it would be a guess.
func Decode(kind string, raw []byte) (Data, error) {
	for _, d := range decoders {
		if d.kind == kind {
			return d.decode(raw)
		}
	}
	return nil, fmt.Errorf("unknown type of event %q; it was written by a newer Hearth", kind)
}

// Types lists the names that events are stored under.
func Types() (names []string) {
	for _, d := range decoders {
		names = append(names, d.kind)
	}
	return names
}

type decoder struct {
	kind   string
	decode func([]byte) (Data, error)
}

func decoderOf[D Data]() decoder {
	var zero D
	return decoder{zero.Type(), func(raw []byte) (Data, error) {
		var data D
		err := json.Unmarshal(raw, &data)
		return data, err
	}}
}

var decoders = []decoder{
	decoderOf[Created](), decoderOf[Prompt](), decoderOf[Withdrawn](), decoderOf[ModeSet](), decoderOf[Decision](),
	decoderOf[TurnStart](), decoderOf[TurnEnd](), decoderOf[Suspended](), decoderOf[Resumed](), decoderOf[Notice](),
	decoderOf[Prefix](), decoderOf[Rewrite](), decoderOf[Message](), decoderOf[Request](), decoderOf[Retry](),
	decoderOf[Usage](), decoderOf[Reply](), decoderOf[Approval](), decoderOf[ToolStart](), decoderOf[ToolResult](),
	decoderOf[Held](), decoderOf[Released](), decoderOf[Shared](), decoderOf[Archived](),
	decoderOf[Checkpoint](), decoderOf[Rewound](), decoderOf[Forked](), decoderOf[Restored](),
	decoderOf[Summarising](), decoderOf[Overflow](), decoderOf[Upkeep](), decoderOf[UpkeepEnd](),
	decoderOf[Delegated](), decoderOf[Report](), decoderOf[Round](), decoderOf[Checked](), decoderOf[Reminded](),
	decoderOf[Screened](), decoderOf[Objected](), decoderOf[Shown](), decoderOf[Retracted](),
	decoderOf[CommandStart](), decoderOf[CommandEnd](), decoderOf[Executed](),
	decoderOf[Guarded](), decoderOf[Halted](),
}

// Durable reports whether data must survive a power cut once it is stored:
// what a person was told is accepted, and the end of a turn. All events survive
// the death of the process.
func Durable(data Data) bool {
	switch d := data.(type) {
	case ToolStart:
		return d.Approved // or the log could end at the approval, and the call run on it again
	case Checkpoint:
		return d.Rewind // it is all that leads back to what is about to be overwritten
	case Prompt, Withdrawn, ModeSet, Decision, TurnEnd, Shared, Archived, Rewound, Forked, Restored:
		return true
	}
	return false
}
