package event

import "hearth/engine/provider"

// Usage is the bill for one attempt at a request.
type Usage struct {
	Model  string          `json:"model"`
	Tokens *provider.Usage `json:"tokens,omitempty"` // nil if the server did not say
	Cost   *Money          `json:"cost,omitempty"`   // nil without tokens or a price
}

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
}

// CacheRate returns the share of prompt tokens that were cached, if it is known.
func (t Totals) CacheRate() (rate float64, known bool) {
	return float64(t.Hit) / float64(max(t.Measured, 1)), t.Measured > 0
}

// Priced reports whether anything is known of the cost.
func (t Totals) Priced() bool { return t.Requests == 0 || t.Unpriced < t.Requests }
