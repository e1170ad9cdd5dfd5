package prompt

import (
	"slices"
	"strings"
)

// describeMasks tells the model what a mask is. Only sessions that have secrets pay for it.
func describeMasks(names []string) string {
	return "The values of " + strings.Join(names, ", ") + " are hidden from you. Wherever one occurs you see a mask, " +
		"such as [secret " + names[0] + "], which may also name a line or an escape. The files hold the real values. " +
		"When you edit or rewrite a file, keep each mask exactly as you read it, and its value stays. " +
		"A mask works in a tool's path too, but it cannot be copied to another place or used in a command: " +
		"use the environment variable there. The exception is a value that is an ordinary word, as when you see it " +
		"in the name of a program or a module: write its mask in any command or file, and it becomes the word."
}

// Masks returns the names of the secrets whose masks the model has been told of.
func (k *Knowledge) Masks() []string { return slices.Clone(k.told.Masks) }
