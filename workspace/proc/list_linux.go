package proc

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// list reads the living processes from /proc; see proc_pid_stat(5).
func list() []entry {
	names, _ := os.ReadDir("/proc")
	var all []entry
	for _, name := range names {
		pid, err := strconv.Atoi(name.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile("/proc/" + name.Name() + "/stat")
		if err != nil {
			continue // it has exited since
		}
		// The command's name may hold any character, so fields count from its end.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 22 || fields[0] == "Z" {
			continue
		}
		number := func(i int) int { n, _ := strconv.Atoi(fields[i]); return n }
		all = append(all, entry{pid: pid, parent: number(1), session: number(3), resident: int64(number(21)) * int64(os.Getpagesize())})
	}
	return all
}

func (e entry) path(file string) string { return "/proc/" + strconv.Itoa(e.pid) + "/" + file }

func (e entry) getenv(name string) string {
	environ, _ := os.ReadFile(e.path("environ"))
	for variable := range strings.SplitSeq(string(environ), "\x00") {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// name returns the start of the command line, with the program's folder left out.
func (e entry) name() string {
	const most = 80
	raw, _ := os.ReadFile(e.path("cmdline"))
	if len(raw) == 0 {
		return ""
	}
	program, rest, _ := strings.Cut(string(raw), "\x00")
	line := strings.Join(strings.Fields(filepath.Base(program)+" "+strings.ReplaceAll(rest, "\x00", " ")), " ")
	return strings.ToValidUTF8(line[:min(len(line), most)], "")
}

func (e entry) dir() string {
	dir, _ := os.Readlink(e.path("cwd"))
	return dir
}

// restrain lowers a process's limits for good. One that is lower already stays.
func (l Limits) restrain(pid int) {
	if l.Processes > 0 {
		_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: uint64(l.Processes), Max: uint64(l.Processes)}, nil)
	}
	if l.FileSize != NoLimit {
		_ = unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(l.FileSize), Max: uint64(l.FileSize)}, nil)
	}
}

// expose makes a command the kernel's choice, before the worker or the daemon, when memory runs out.
func expose(pid int) { _ = os.WriteFile(entry{pid: pid}.path("oom_score_adj"), []byte("500"), 0) }
