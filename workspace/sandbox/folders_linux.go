package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// The folders in a user's own. The sandbox sees inside of them but cannot
// replace them, which is why none is nested in another.
const (
	homeFolder  = "home"
	workFolder  = "work"
	stateFolder = "state"
	tempFolder  = "tmp"
	// rootFolder stays empty: the sandbox's root is put together on top of it.
	rootFolder = "root"
)

var ownedFolders = []string{workFolder, stateFolder, tempFolder, homeFolder}

// A daemon that is root gives each user a host uid from this range, which lies
// above those of accounts, of /etc/subuid and of systemd's containers.
const (
	firstID = 2_000_000_000
	lastID  = firstID + 1<<20
	// nobodyID serves all users where the range does not exist, as in a rootless container.
	nobodyID = 65534
)

// allotting is held from the choice of a uid until a folder records it.
var allotting sync.Mutex

// prepare makes a user's folders, and returns whom the sandbox is on the host.
func prepare(dir string) (uid, gid int, err error) {
	for _, name := range append([]string{rootFolder}, ownedFolders...) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(path, 0o700); err != nil {
			return 0, 0, err
		}
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			return 0, 0, fmt.Errorf("%s must be a folder, not a link; mount a volume there instead", path)
		}
	}
	if os.Geteuid() != 0 {
		return os.Geteuid(), os.Getegid(), nil
	}
	if uid, err = allot(dir); err != nil {
		return 0, 0, err
	}
	for _, name := range ownedFolders {
		if path := filepath.Join(dir, name); owner(path) != uid {
			err = errors.Join(err, handOver(path, uid))
		}
	}
	return uid, uid, errors.Join(err, os.Chmod(dir, 0o711))
}

// allot returns a user's uid, which is recorded as the owner of their root folder.
func allot(dir string) (int, error) {
	allotting.Lock()
	defer allotting.Unlock()
	record := filepath.Join(dir, rootFolder)
	if uid := owner(record); uid >= firstID && uid <= lastID {
		return uid, nil
	}
	uid := nobodyID
	if mapped(lastID) {
		others, err := os.ReadDir(filepath.Dir(dir))
		if err != nil {
			return 0, err
		}
		uid = firstID
		for _, other := range others {
			if taken := owner(filepath.Join(filepath.Dir(dir), other.Name(), rootFolder)); taken < lastID {
				uid = max(uid, taken+1)
			}
		}
	}
	return uid, os.Lchown(record, uid, uid)
}

// mapped reports whether uid exists in the daemon's own user namespace.
func mapped(uid int64) bool {
	raw, _ := os.ReadFile("/proc/self/uid_map")
	for line := range strings.Lines(string(raw)) {
		var first, outside, count int64
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil && uid >= first && uid < first+count {
			return true
		}
	}
	return false
}

func owner(path string) int {
	info, err := os.Lstat(path)
	if err != nil {
		return -1
	}
	return int(info.Sys().(*syscall.Stat_t).Uid)
}

// handOver gives a tree to uid, as is needed after a time without a sandbox or
// a restore. It follows no link, and does the top last, so that it starts again
// if it is interrupted.
func handOver(dir string, uid int) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		return root.Lchown(path, uid, uid)
	})
	if err != nil {
		return fmt.Errorf("give %s to the sandbox: %w", dir, err)
	}
	return os.Lchown(dir, uid, uid)
}
