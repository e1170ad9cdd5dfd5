package footer

import (
	"testing"

	"github.com/charmbracelet/x/ansi"

	"hearth/engine/event"
	"hearth/engine/permit"
	"hearth/engine/state"
)

func TestTheFooterKeepsItsFiguresAsItNarrowsAndNeverShowsUnknownAsZero(t *testing.T) {
	known := state.Summary{
		ID: "k3x9mf", Workspace: "商店", Mode: permit.ModeAsk, Model: "deepseek/deepseek-flash", Context: 12345, Window: 1 << 20,
		Spent: event.Totals{Requests: 3, Hit: 949, Measured: 1000, Cost: event.Money{Amount: 0.00314, Currency: "USD"}},
	}
	unknown := state.Summary{Mode: permit.ModeAuto, Model: "local/tiny", Spent: event.Totals{Requests: 1, Unpriced: 1}}
	partly := known
	partly.Spent.Unpriced, partly.Spent.Cost = 1, event.Money{Amount: 12.5, Currency: "CNY"}
	for _, c := range []struct {
		s     state.Summary
		width int
		want  string
	}{
		{known, 160, "  ask · deepseek/deepseek-flash · cache 94% · ctx 12.3k/1M · $0.0031 · 商店 · k3x9mf"},
		{known, 80, "  ask · deepseek/deepseek-flash · cache 94% · ctx 12.3k/1M · $0.0031 · 商店"},
		{known, 60, "  ask · deepseek-flash · cache 94% · ctx 12.3k · $0.0031"},
		{known, 45, "  ask  cache 94%  ctx 12.3k  $0.0031"},
		{unknown, 80, "  auto · local/tiny · cache ? · ctx ? · cost ?"},
		{partly, 45, "  ask  cache 94%  ctx 12.3k  12.50+ CNY"},
	} {
		if got := ansi.Strip(Render(c.s, "", c.width)); got != c.want {
			t.Errorf("at %d columns:\n got %q\nwant %q", c.width, got, c.want)
		}
	}
}
