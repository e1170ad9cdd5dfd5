package engine

import (
	"context"
	"fmt"
	"time"

	"hearth/engine/config"
	"hearth/engine/event"
)

// payer returns whose account a provider charges, given whether the key is the user's own.
func payer(p config.Provider, ownKey bool) event.Payer {
	if p.ServerOwned() && !ownKey {
		return event.ServerPays
	}
	return event.UserPays
}

// capped reports whether a request to a model counts towards any cap. One that
// would have to, but cannot be counted, is an error. Only the server's own
// prices get this far, so nothing that a user writes can move a cap.
func (c Client) capped(m config.Model, who event.Payer) (bool, error) {
	server := c.engine.server.Load()
	limits := server.Limits(c.user)
	switch price := m.Price(); {
	case who != event.ServerPays || limits.DailyUSD == 0 && limits.MonthlyUSD == 0 && server.TotalMonthlyUSD == 0:
		return false, nil
	case price != nil && price.Currency == event.USD:
		return true, nil
	case m.Provider.KeyName == "": // no key, so no account to charge
		return false, nil
	}
	return false, fmt.Errorf("%s has no price in USD, so the server cannot keep its spending caps; choose another --model, have an admin price it, or %s",
		m.Ref(), c.keyAdvice(m.Provider, "use your own key", true))
}

// withinCaps reports why the server will not pay for another request to a model, once those ahead of it are paid for.
func (c Client) withinCaps(ctx context.Context, m config.Model, who event.Payer, ahead reserved) error {
	if capped, err := c.capped(m, who); !capped {
		return err
	}
	e := c.engine
	limits, now := e.server.Load().Limits(c.user), e.opts.Timing.Now()
	spend, err := e.opts.Store.Spend(ctx, c.user, now)
	if err != nil {
		return err
	}
	tomorrow, nextMonth := now.AddDate(0, 0, 1), now.AddDate(0, 1, 1-now.Day())
	for _, limit := range []struct { // those that reset last come first
		key, who, when     string
		spent, ahead, most float64
		resets             time.Time
	}{
		{"total_monthly_usd", "the server", "this month", spend.ServerMonth, ahead.serverUSD, e.server.Load().TotalMonthlyUSD, nextMonth},
		{"monthly_usd", c.user, "this month", spend.Month, ahead.userUSD, limits.MonthlyUSD, nextMonth},
		{"daily_usd", c.user, "today", spend.Today, ahead.userUSD, limits.DailyUSD, tomorrow},
	} {
		if limit.most > 0 && limit.spent+limit.ahead >= limit.most {
			return fmt.Errorf("%s has spent $%.4f %s, and the limit %s is %g; resume once it resets at the start of %s, have an admin raise it, or %s",
				limit.who, limit.spent, limit.when, limit.key, limit.most, limit.resets.Format("2006-01-02 MST"), c.ownKeyAdvice(m.Provider))
		}
	}
	return nil
}

func (c Client) ownKeyAdvice(p config.Provider) string {
	if p.KeyName == "" {
		return "use your own key, with a provider in your own config"
	}
	return c.keyAdvice(p, "use your own key", true)
}
