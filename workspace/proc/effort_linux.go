package proc

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Effort measures the command's tree. It reads no file of a process that is another command's.
func (p *Process) Effort() Effort {
	effort := Effort{Known: p.tag != 0}
	for _, e := range p.members() {
		effort.Ran += uint64(e.pid) + e.processorTime()
		output, written := e.writes()
		effort.Output += output
		effort.Written += written
	}
	select {
	case <-p.done:
		effort.Ran++
		effort.Output++ // what it wrote last can no longer be read
		effort.Written += p.written
	default:
	}
	return effort
}

// members returns the processes that have the command's tag.
func (p *Process) members() (found []entry) {
	for _, pid := range pids() {
		if e := (entry{pid: pid}); e.tagged(p.tag) {
			found = append(found, e)
		}
	}
	return found
}

// processorTime returns the nanoseconds for which all of a process's threads have run.
func (e entry) processorTime() uint64 {
	clock := int32(^e.pid<<3 | 2) // as clock_getcpuclockid(3) makes it
	var ran unix.Timespec
	_ = unix.ClockGettime(clock, &ran) // it may have ended
	return uint64(ran.Nano())
}

// writes returns the bytes that a process, and the children that it has waited for, have written anywhere, and
// those that they have left for a disk to store; see proc_pid_io(5). If it may not know, the first is always new.
func (e entry) writes() (output, written uint64) {
	counters, err := os.ReadFile(e.path("io"))
	if err != nil {
		return rand.Uint64(), 0
	}
	counter := func(name string) uint64 {
		_, rest, _ := strings.Cut(string(counters), "\n"+name+": ")
		text, _, _ := strings.Cut(rest, "\n")
		bytes, _ := strconv.ParseUint(text, 10, 64)
		return bytes
	}
	return counter("wchar"), counter("write_bytes")
}

// Writers returns the files below dir that the command's tree has open for writing.
func (p *Process) Writers(dir string) (found []Writer) {
	for _, e := range p.members() {
		found = append(found, e.writers(dir)...)
	}
	return found
}

// AllWriters returns the files below dir that any process has open for writing, as far as this one may know.
func AllWriters(dir string) (found []Writer) {
	for _, pid := range pids() {
		found = append(found, entry{pid: pid}.writers(dir)...)
	}
	return found
}

func (e entry) writers(dir string) (found []Writer) {
	descriptors, _ := os.ReadDir(e.path("fd"))
	for _, d := range descriptors {
		link := e.path("fd/" + d.Name())
		target, _ := os.Readlink(link)
		if !strings.HasPrefix(target, dir+"/") {
			continue
		}
		// The link's own mode says how the file was opened.
		if info, err := os.Lstat(link); err == nil && info.Mode()&0o200 != 0 {
			found = append(found, Writer{Path: target, PID: e.pid, Name: e.name()})
		}
	}
	return slices.Compact(found)
}
