// Package glob checks the patterns of searches and of permission rules, before they are matched.
package glob

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// A match may try every way to read the braces, and copies the pattern at each pair. Nothing can stop it.
const maxAlternatives, maxBraces = 4096, 64

// Check says why a pattern cannot be matched. Its error reads on from the pattern.
func Check(pattern string) error {
	if ways, braces := count(pattern); ways > maxAlternatives || braces > maxBraces {
		return fmt.Errorf("has too many alternatives: the limit is %d, in %d pairs of braces; split it into several", maxAlternatives, maxBraces)
	}
	if !doublestar.ValidatePattern(pattern) {
		return errors.New("is not a valid glob; close every [ and {")
	}
	return nil
}

// count returns the ways to read a pattern, and its pairs of braces. It gives up past maxBraces.
func count(pattern string) (ways float64, braces int) {
	type group struct{ before, earlier float64 } // the ways up to its brace, and those of its finished alternatives
	var open []group
	ways = 1
	for i := 0; i < len(pattern) && braces <= maxBraces; i++ {
		switch b, last := pattern[i], len(open)-1; {
		case b == '\\':
			i++
		case b == '{':
			open, ways, braces = append(open, group{before: ways}), 1, braces+1
		case b == ',' && last >= 0:
			open[last].earlier, ways = open[last].earlier+ways, 1
		case b == '}' && last >= 0:
			open, ways = open[:last], open[last].before*(open[last].earlier+ways)
		}
	}
	for _, g := range slices.Backward(open) {
		ways = g.before * (g.earlier + ways)
	}
	return ways, braces
}
