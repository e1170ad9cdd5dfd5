package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"hearth/workspace/workspacetest"
)

// cpu returns the time that processes have had on a processor, with that of the children that they have waited for.
func cpu(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		for _, raw := range ofEachThread(pid, "schedstat") { // which is finer than stat
			ns, _ := strconv.ParseInt(strings.Fields(raw + " 0")[0], 10, 64)
			total += time.Duration(ns)
		}
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 14 {
			for _, field := range fields[13:15] { // cutime and cstime
				ticks, _ := strconv.Atoi(field)
				total += time.Duration(ticks) * 10 * time.Millisecond
			}
		}
	}
	return total
}

func ofEachThread(pid int, file string) (all []string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, file))
	for _, path := range paths {
		raw, _ := os.ReadFile(path) // a thread may end meanwhile
		all = append(all, string(raw))
	}
	return all
}

func children(parent int) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil && workspacetest.Status(pid, "PPid") == parent {
			pids = append(pids, pid)
		}
	}
	return pids
}

// memory returns a line of a process's status, such as VmRSS.
func memory(pid int, name string) figure { return size(int64(workspacetest.Status(pid, name)) << 10) }
