// Package spelling finds the name that a mistyped one was meant to be.
package spelling

import (
	"slices"
	"strings"
)

// Nearest returns the known name that name was most likely meant to be. One
// with the same last part wins: the key is then merely in the wrong table.
func Nearest(name string, known []string) string {
	last := func(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
	cost := func(key string) int { return min(2*distance(name, key), 2*distance(last(name), last(key))+1) }
	return slices.MinFunc(known, func(a, b string) int { return cost(a) - cost(b) })
}

// distance counts the characters to add, drop or change to turn a into b.
func distance(a, b string) int {
	a = a[:min(len(a), 100)]
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal = 1 + min(diagonal, row[j], row[j+1])
			}
			row[j+1], diagonal = diagonal, row[j+1]
		}
	}
	return row[len(b)]
}

// Resembles reports whether name is known, or so like it that it must be a slip of the hand.
func Resembles(name, known string) bool {
	sorted := func(text string) string { return string(slices.Sorted(slices.Values([]byte(text)))) }
	slips := distance(name, known)
	return slips <= 1 || slips == 2 && (len(known) >= 6 || sorted(name) == sorted(known))
}
