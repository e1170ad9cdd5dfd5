package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"hearth/engine/compact"
	"hearth/engine/event"
	"hearth/engine/prompt"
	"hearth/engine/provider"
	"hearth/engine/state"
)

// maxOverflows is how often in a row a request may be refused as too long. Each halves it, at least.
const maxOverflows = 5

// adopt makes sure that the conversation is encoded for the turn's model: it
// freezes the prefix of a new one, and declares a rewrite if the model or its effort changed.
func (t *turn) adopt(ctx context.Context, st state.State, now event.Told) error {
	m, p := t.link.model, t.link.model.Provider
	want := event.Model{
		Provider: p.Name, Name: m.Name, Effort: cmp.Or(st.Effort, t.config.Effort),
		Kind: p.Kind, Vendor: p.Vendor, Dialect: m.Dialect(), Images: m.Images(),
	}
	if st.Model == "" {
		pseudonym, err := t.session.engine.opts.Store.Pseudonym(ctx, st.User)
		if err != nil {
			return pauseFor(ctx, storeError{err})
		}
		prefix, err := t.freeze(ctx, event.Prefix{Model: want, User: pseudonym, Route: pseudonym + "-" + st.ID}, now)
		if err != nil {
			return err
		}
		return t.Record(prefix)
	}

	have, reason := t.encodedFor(), event.NewModel
	if have.Ref() == want.Ref() && have.Kind == want.Kind && have.Vendor == want.Vendor {
		// A changed default must not burn the cache of a conversation under way.
		if have.Effort == want.Effort || st.Effort == "" && (st.Spent.Requests > 0 || st.Covered > 0) {
			return nil
		}
		reason = event.NewEffort
	}
	transcript, err := t.transcript(ctx, want)
	if err != nil {
		return err
	}
	if cut, ok := transcript.AsAnswered(); ok { // after a slip in a model's name, say, the cache is still there
		return t.rewrite(transcript, event.Rewrite{Reason: reason, Cut: cut})
	}
	return t.restart(transcript, event.Rewrite{Reason: reason})
}

func (t *turn) freeze(ctx context.Context, p event.Prefix, now event.Told) (event.Prefix, error) {
	now.Mode = t.state().Mode
	p, err := prompt.Freeze(p, t.specs(ctx), t.where, now)
	return t.gate.Event(p).(event.Prefix), err
}

func (t *turn) encodedFor() event.Model {
	return inspect(t, func(s *session) event.Model { return s.conversation.Model })
}

func (t *turn) gauge() prompt.Gauge {
	return inspect(t, func(s *session) prompt.Gauge { return s.conversation.Gauge })
}

func (t *turn) transcript(ctx context.Context, to event.Model) (*prompt.Transcript, error) {
	mark := inspect(t, func(s *session) *prompt.Bookmark { return s.bookmark })
	transcript, err := prompt.ReadTranscript(mark, t.session.engine.messages(ctx, t.session.id, mark.Seq), to, t.gauge().Density())
	if err != nil {
		return nil, pauseFor(ctx, err)
	}
	return transcript, nil
}

// rewrite stores a rewrite, and any events that must not be parted from it.
func (t *turn) rewrite(transcript *prompt.Transcript, r event.Rewrite, with ...event.Data) error {
	r.Before = t.gauge().Tokens()
	events := []event.Event{transcript.Rewrite(t.gate.Event(r).(event.Rewrite))}
	for _, data := range with {
		events = append(events, event.Event{Data: data})
	}
	return t.persist(func() error { return t.session.commit(events...) })
}

// restart stores a rewrite that loses the whole cache, which makes pruning free.
func (t *turn) restart(transcript *prompt.Transcript, r event.Rewrite, with ...event.Data) error {
	r.Cut = transcript.Cut
	if plan, ok := compact.Prune(transcript, t.situation(t.state()).Goal(event.ForWindow)); ok {
		r.Cut, r.Stage = plan.Cut, plan.Stage
	}
	return t.rewrite(transcript, r, with...)
}

// reload renders the prefix again, as this binary and the files now make it.
func (t *turn) reload(ctx context.Context, now event.Told) error {
	model := t.encodedFor()
	model.Dialect, model.Images = t.link.model.Dialect(), t.link.model.Images()
	transcript, err := t.transcript(ctx, model)
	if err != nil {
		return err
	}
	old, same := transcript.Prefix, model == t.encodedFor()
	old.Model = model
	if transcript.Prefix, err = t.freeze(ctx, old, now); err != nil {
		return err
	}
	if fresh := transcript.Prefix; same && fresh.Context == old.Context && fresh.Head == inspect(t, func(s *session) provider.Head { return s.conversation.Head() }) {
		return t.Record(event.UpkeepEnd{Problem: "the prefix is up to date", Needless: true})
	}
	return t.restart(transcript, event.Rewrite{Reason: event.Reload, Prefix: &transcript.Prefix}, event.UpkeepEnd{})
}

// Mend implements [loop.Session].
func (t *turn) Mend(ctx context.Context, refusal error) error {
	failure, ok := errors.AsType[*provider.Error](refusal)
	switch {
	case ok && failure.Fault == provider.Overflow:
		return t.overflowed(failure)
	case ok && failure.Fault == provider.Unbound:
		transcript, err := t.transcript(ctx, t.encodedFor())
		if err != nil || transcript.Cut.Bare == len(transcript.Entries) {
			return cmp.Or(err, refusal)
		}
		cut := transcript.Cut
		cut.Bare = len(transcript.Entries)
		return t.rewrite(transcript, event.Rewrite{Reason: event.Repair, Cut: cut, Problem: failure.Error()})
	}
	return refusal
}

// overflowed records what a refusal has taught, for the next request to act on.
func (t *turn) overflowed(failure *provider.Error) error {
	st := t.state()
	if st.Cache.Overflows >= maxOverflows {
		return t.tooLong(fmt.Sprintf("%v, at the limit of %d tries", failure, maxOverflows))
	}
	o := event.Overflow{Cause: failure.Error(), Configured: t.link.model.Provider.Window}
	if known := t.limits(st).Window; failure.Window > 0 && (known == 0 || failure.Window < known) {
		o.Window = failure.Window
	}
	// A prompt that fits a newly learned window may have been refused for its max_tokens alone.
	if tokens := t.gauge().Tokens(); tokens >= o.Window {
		o.Tokens = tokens
	}
	return t.Record(o)
}

func (t *turn) tooLong(cause string) ending {
	return paused("the conversation is too long for %s (%s), and compacting it frees no more; rewind the last turn, send a shorter prompt, or resume with a --model that has a larger window",
		t.link.model.Ref(), cause)
}

// limits returns the model's, with the window that the provider has named if that is smaller.
func (t *turn) limits(st state.State) prompt.Limits {
	p := t.link.model.Provider
	l := prompt.Limits{Window: p.Window, MaxOutput: p.MaxOutput, Lifetime: t.link.model.Cache().Lifetime}
	if o := st.Cache.Overflow; o.Configured == p.Window {
		l.Window = cmp.Or(o.Window, l.Window)
	}
	return l
}
