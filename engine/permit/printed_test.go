package permit_test

import (
	"strings"
	"testing"

	"hearth/engine/permit"
)

func TestPrintedFilesAreTheOperandsAndNotPatternsOrTheValuesOfOptions(t *testing.T) {
	for command, want := range map[string]string{
		`head -n 5 a; tail -c 20 b; cat -n c`:            "a b c",
		`grep '' .env`:                                   ".env",
		`grep 5432 .env`:                                 ".env",
		`grep -A 3 -C2 KEY .env`:                         ".env",
		`grep -eKEY .env; grep --regexp=KEY b`:           ".env b",
		`grep -- -x .env`:                                ".env",
		`grep -rne key -e secrets src`:                   "src",
		`grep -rn key . --exclude-dir secrets`:           ".",
		`grep -r --exclude .env --include '*.go' key a`:  "a",
		`rg -g '!secrets' -t go secrets src`:             "src",
		`sed -n -e 1p -e /token/p a; sed -f script .env`: "a .env",
		`awk -F = -v k=1 /token/ a`:                      "a",
		`jq --arg k v .token a; jq -e . .env`:            "a .env",
		`sudo /bin/cat a; sh -c "head b" <c`:             "a b c",
		`cat /dev/null - a`:                              "a",
	} {
		if got := strings.Join(permit.PrintedFiles(command), " "); got != want {
			t.Errorf("%s prints %q, want %q", command, got, want)
		}
	}
}
