package proc

import "syscall"

// NoLimit is the FileSize that allows any.
const NoLimit = -1

// Limits hold for each process of a family.
type Limits struct {
	// Processes bounds the tasks, threads included, of the whole account. Zero is no limit.
	Processes int
	FileSize  int64
}

// Limit restrains the processes that run, and all later ones. They cannot undo
// that, and neither can a later call, which frees only those that start after it.
func (f *Family) Limit(l Limits) error {
	f.mu.Lock()
	f.limits = l
	f.mu.Unlock()
	for _, e := range descendants() {
		l.restrain(e.pid)
	}
	// This process writes files too. It is left free to start threads, or a fork bomb would end it.
	var own syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &own); err != nil {
		return err
	}
	if own.Cur = own.Max; l.FileSize != NoLimit {
		own.Cur = min(own.Max, uint64(l.FileSize))
	}
	return syscall.Setrlimit(syscall.RLIMIT_FSIZE, &own)
}
