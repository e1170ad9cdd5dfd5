// Copyright 2024 The Ledger Authors.

// Package ledger keeps accounts.
package ledger

import "errors"

// A Side is one half of an entry.
type Side int

// The sides.
const (
	Debit Side = iota
	// Credit increases a liability.
	Credit
)

const (
	maxEntries = 1000 // for each account
	maxName    = 80
)

// ErrClosed is returned after Close.
var (
	ErrClosed = errors.New("closed")
)

var opened, closed = 0, 0

type (
	// A Store keeps values.
	Store[T any] interface {
		// Put stores one.
		Put(key string, value T) error
		Close() error
	}

	Cents = int64
)

// A Book holds entries.
type Book[T any] struct {
	entries []T
}

// Close ends the book.
//
//go:noinline
func (b *Book[T]) Close() error {
	type local struct{}
	return nil
}

/*
Open starts a book.
*/
func Open[T any](
	name string,
) *Book[T] {
	return &Book[T]{}
}

const banner = `
// not a comment`

func now() int64
