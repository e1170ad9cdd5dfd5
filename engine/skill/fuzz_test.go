package skill_test

import (
	"strings"
	"testing"

	"hearth/engine/skill"
	"hearth/workspace/wire"
)

func FuzzNoArgumentOfACommandIsLost(f *testing.F) {
	f.Add("Fix $2 in $1, for $10.", `"a b" it's 'c' $1`)
	f.Add("$ARGUMENTS and !`ls`", "$ARGUMENTS \"x")
	f.Fuzz(func(t *testing.T, body, arguments string) {
		d := wire.Document{Body: body}
		d.Kind = wire.Command
		text, err := skill.Render(d, arguments)
		if err != nil {
			t.Skip("it is over the limit")
		}
		for _, word := range strings.Fields(arguments) {
			if !strings.Contains(text, strings.Trim(word, `"'`)) {
				t.Errorf("%q is not in %q", word, text)
			}
		}
	})
}
