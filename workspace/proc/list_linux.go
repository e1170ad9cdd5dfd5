package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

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
		var (
			e     = entry{pid: pid}
			state string
			group int
		)
		// The command's name may hold any character, so fields count from its end.
		fields := string(stat[bytes.LastIndexByte(stat, ')')+1:])
		if _, err := fmt.Sscan(fields, &state, &e.parent, &group, &e.session); err == nil && state != "Z" {
			all = append(all, e)
		}
	}
	return all
}

func (e entry) marked(mark string) bool {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(e.pid) + "/environ")
	return bytes.Contains(environ, []byte(MarkVariable+"="+mark))
}
