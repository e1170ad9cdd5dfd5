package store

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"hearth/engine/event"
)

const (
	// maxSearchedText and maxSearchedCall bound what is searched of one event: a
	// prompt or a reply, and each of a call's subject and output.
	maxSearchedText = 32 << 10
	maxSearchedCall = 8 << 10

	// A snippet has this many characters before the match, and in all.
	snippetLead, snippetLength = 30, 120
)

// A Kind is what sort of event some text is from.
type Kind string

// The kinds.
const (
	KindPrompt Kind = "prompt"
	KindReply  Kind = "reply"
	KindTool   Kind = "tool"
)

// textual are the types of event that searchable has a case for.
var textual = []event.Data{event.TurnStart{}, event.Message{}, event.Reply{}, event.ToolResult{}}

// searchable returns the text of an event, on one line. A prompt counts where a
// turn takes it up, and a call where it has its result, so nothing is found
// twice. A change here needs a migration that empties the index.
func searchable(data event.Data) (kind Kind, text string) {
	switch d := data.(type) {
	case event.TurnStart:
		kind, text = KindPrompt, d.Text
	case event.Message:
		for _, s := range d.Steering {
			kind, text = KindPrompt, head(text+" "+s.Text, maxSearchedText)
		}
	case event.Reply:
		kind, text = KindReply, d.Text
	case event.ToolResult:
		kind, text = KindTool, head(d.Call.Subject, maxSearchedCall)+" "+head(d.Text+" "+d.Diff, maxSearchedCall)
	}
	return kind, oneLine(head(text, maxSearchedText))
}

// head returns the whole characters in the first n bytes of text.
func head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// fold takes the case out of text, character for character.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if r == 0 { // which would end the text for SQLite
			return utf8.RuneError
		}
		return unicode.ToLower(unicode.ToUpper(r)) // by way of upper case, so that ς is σ
	}, text)
}

// terms splits a query into folded words and "quoted phrases". A quote that
// does not stand at the edges of whole words is a character like any other.
func terms(query string) (all []string) {
	for rest := oneLine(fold(query)) + " "; strings.TrimSpace(rest) != ""; {
		term, after, _ := strings.Cut(rest, " ")
		if quoted, ok := strings.CutPrefix(rest, `"`); ok {
			if phrase, tail, _ := strings.Cut(quoted, `"`); strings.TrimSpace(phrase) != "" && strings.HasPrefix(tail, " ") {
				term, after = phrase, tail[1:]
			}
		}
		all, rest = append(all, term), after
	}
	return all
}

// match reports whether text has all the terms, and returns the part around the
// longest, which is likely to say the most.
func match(text string, terms []string) (snippet string, ok bool) {
	folded := fold(text)
	var at, longest int
	for _, term := range terms {
		i := strings.Index(folded, term)
		if i < 0 {
			return "", false
		}
		if len(term) > longest {
			at, longest = i, len(term)
		}
	}
	runes := []rune(text)
	from := max(utf8.RuneCountInString(folded[:at])-snippetLead, 0)
	to := min(from+snippetLength, len(runes))
	snippet = strings.TrimSpace(string(runes[from:to]))
	if from > 0 {
		snippet = "…" + snippet
	}
	if to < len(runes) {
		snippet += "…"
	}
	return snippet, true
}
