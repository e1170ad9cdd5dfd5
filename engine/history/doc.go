// Package history knows what a session has done to its files.
package history
