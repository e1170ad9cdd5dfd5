//go:build !linux

package proc

// Without /proc and a subreaper, only process groups can be followed: a
// process that leaves its group, or outlives its command, is not found.

func adoptOrphans() error { return nil }

func list() []entry { return nil }

func (entry) marked(string) bool { return false }
