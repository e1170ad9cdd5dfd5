//go:build !linux

package proc

// Effort is not known on this system.
func (*Process) Effort() Effort { return Effort{} }

// Writers finds none on this system.
func (*Process) Writers(string) []Writer { return nil }

// AllWriters finds none on this system.
func AllWriters(string) []Writer { return nil }
