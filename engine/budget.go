package engine

import (
	"cmp"
	"context"

	"hearth/engine/config"
	"hearth/engine/event"
	"hearth/engine/provider"
	"hearth/engine/state"
)

const (
	// maxUnpricedRequests stands in for a turn's limit on cost, where its requests cost nothing in USD.
	maxUnpricedRequests = 2000
	// usualMaxOutput is taken for a model's limit on output tokens, if a request names none.
	usualMaxOutput = 32 << 10
)

// afford reports why the turn may send no further request, going by what has been spent and what is reserved ahead.
func (t *turn) afford(ctx context.Context, ahead reserved) error {
	if err := t.ownerActive(); err != nil {
		return err
	}
	if err := t.client.withinCaps(ctx, t.link.model, t.link.payer(), ahead); err != nil {
		return pauseFor(ctx, err)
	}
	if t.chore { // it is part of no turn
		return nil
	}
	root, err := t.root()
	if err != nil {
		return err
	}
	if root.Pursuing() && (root.Pursuit.Claim == nil || root.ID != t.id) { // a claim is judged whatever is left
		if why := root.Goal.Exhausted(root.Budget.Spent.Fresh); why != "" {
			return paused("%s", why)
		}
	}
	return withinMaxCost(root, t.config.MaxCost, t.link.model, ahead)
}

// withinMaxCost holds a request to the limit on the cost of its root's turn: --max-cost, or else agent.max_cost.
func withinMaxCost(root state.State, configured float64, m config.Model, ahead reserved) error {
	b := root.Budget
	tally := b.Tally.Plus(ahead.turn)
	const goOn = "resume grants as much again, and takes --max-cost for another amount"
	switch {
	case b.MaxCost == event.NoMaxCost || b.MaxCost == 0 && configured == 0:
		return nil
	case b.MaxCost == 0:
		if tally.USD >= configured {
			return paused("the turn has spent $%.4g, and its limit is %g (agent.max_cost); %s", b.Tally.USD, configured, goOn)
		}
	case m.Price() == nil || b.Spent.Unpriced > 0:
		return paused("the cost of %s is unknown, so the limit of %g cannot be kept; give the model a price, "+
			"or send a prompt without --max-cost", m.Ref(), b.MaxCost)
	case b.Spent.Cost.Amount+ahead.turnAmount >= b.MaxCost:
		return paused("the turn has spent %.4g %s, and its limit is %g; %s",
			b.Spent.Cost.Amount, b.Spent.Cost.Currency, b.MaxCost, goOn)
	case !m.Price().Free(): // --max-cost is in the price's currency, so it bounds this model whichever that is
		return nil
	}
	if tally.Unpriced >= maxUnpricedRequests {
		return paused("the turn has made %d requests that cost nothing in USD, which is the limit where agent.max_cost "+
			"cannot count them; resume grants as many again, and with --max-cost 0 any number", b.Tally.Unpriced)
	}
	return nil
}

// Reserve implements [loop.Session].
func (t *turn) Reserve(ctx context.Context, request provider.Request) (release func(), err error) {
	// A step sends the whole conversation, whose size is known without reading it again.
	promptTokens := inspect(t, func(s *session) int { return s.conversation.Tokens() })
	return t.reserve(ctx, t.link.likelyCost(request, promptTokens))
}

// reserve returns once the turn's limits have room for a request, or why they will have none.
func (t *turn) reserve(ctx context.Context, cost *event.Money) (release func(), err error) {
	check := func(ahead reserved) error { return t.afford(ctx, ahead) }
	onWait := func() error {
		return t.notice("a spending limit is near, so requests wait for those that are under way")
	}
	r := newReservation(t.state().Summary, t.link.payer(), cost)
	if err := t.session.engine.reservations.admit(ctx, r, check, onWait); err != nil {
		return nil, err
	}
	return func() { t.session.engine.settle(r) }, nil
}

// settle releases the reservation of a request whose bill is stored. If it is a subagent's,
// each ancestor first reads what that has spent, since the root's budget is what the others check.
func (e *Engine) settle(r *reservation) {
	defer e.reservations.release(r)
	for child, parent := r.session, r.parent; parent != ""; {
		var next string
		// This fails only in a shutdown, or where nothing can be stored. Then no further request is sent either.
		_ = e.with(parent, func(p *session) error {
			next = p.state.Parent
			return p.hear(child)
		})
		child, parent = parent, next
	}
}

// likelyCost estimates a request before it is sent, and is nil without a price. It takes the whole prompt for
// uncached, and the reply for half as long as it may be. That errs high, since too large a reservation only makes
// other requests wait, while too small a one lets them pass a limit together.
func (l *link) likelyCost(request provider.Request, promptTokens int) *event.Money {
	price := l.model.PriceAt(l.now())
	if price == nil {
		return nil
	}
	tokens := provider.Usage{Prompt: promptTokens}
	if price.CacheWrite > price.Input {
		tokens.Written = tokens.Prompt
	}
	if !request.Touch {
		tokens.Output = cmp.Or(request.MaxTokens, usualMaxOutput) / 2
	}
	return &event.Money{Amount: price.Cost(tokens), Currency: price.Currency}
}

// likelyAsideCost is likelyCost for a side request, whose size has to be worked out.
func (l *link) likelyAsideCost(request provider.Request) *event.Money {
	return l.likelyCost(request, estimate(request, progress{}, 0).Prompt)
}
