package event

import "hearth/engine/provider"

// Usage is the bill for one attempt at a request.
type Usage struct {
	Model  string          `json:"model"`
	Tokens *provider.Usage `json:"tokens,omitempty"` // nil if the server did not say
	Cost   *Money          `json:"cost,omitempty"`   // nil without a price
	// Estimated means that Cost is reckoned from byte counts, for want of Tokens.
	Estimated bool  `json:"estimated,omitempty"`
	Payer     Payer `json:"payer"`
	// Day is the date in the server's calendar, which a later change of time zone must not move.
	Day string `json:"day"`
}

// A Payer is whose account a request was charged to.
type Payer string

// The payers.
const (
	ServerPays Payer = "server" // one of its own providers, unless reached with the user's key
	UserPays   Payer = "user"
)

// USD is the currency that caps are in.
const USD = "USD"

func (Usage) Type() string { return "usage" }

// Money is an amount in a currency, such as USD.
type Money struct {
	Amount   float64 `json:"amount"`
	Currency string  `json:"currency"`
}

// Totals add up usage, and keep what is unknown apart from what is zero.
type Totals struct {
	Requests int `json:"requests"`
	Prompt   int `json:"prompt"`
	Output   int `json:"output"`
	// Hit is how many of the Measured prompt tokens were cached.
	Hit      int `json:"hit"`
	Measured int `json:"measured"`
	// Cost leaves out the Unpriced requests, and any in a second currency.
	Cost     Money `json:"cost"`
	Unpriced int   `json:"unpriced,omitempty"`
	// Estimated counts the requests whose part of Cost is an estimate.
	Estimated int `json:"estimated,omitempty"`
}

// Add counts one more request.
func (t *Totals) Add(u Usage) {
	t.Requests++
	if k := u.Tokens; k != nil {
		t.Prompt, t.Output = t.Prompt+k.Prompt, t.Output+k.Output
		if k.Hit != nil {
			t.Hit, t.Measured = t.Hit+*k.Hit, t.Measured+k.Prompt
		}
	}
	if u.Cost == nil || t.Cost.Currency != "" && t.Cost.Currency != u.Cost.Currency {
		t.Unpriced++
		return
	}
	t.Cost = Money{t.Cost.Amount + u.Cost.Amount, u.Cost.Currency}
	if u.Estimated {
		t.Estimated++
	}
}

// CacheRate returns the share of prompt tokens that were cached, if it is known.
func (t Totals) CacheRate() (rate float64, known bool) {
	return float64(t.Hit) / float64(max(t.Measured, 1)), t.Measured > 0
}

// Priced reports whether anything is known of the cost.
func (t Totals) Priced() bool { return t.Requests == 0 || t.Unpriced < t.Requests }
