//go:build linux || darwin

package edit

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// accessList is the extended attribute in which Linux keeps a file's POSIX ACL.
const accessList = "system.posix_acl_access"

// ofContent lists the attributes that vouch for the old content, and which a write in place would end too.
var ofContent = []string{"security.capability", "security.ima", "security.evm", "com.apple.decmpfs"}

// copyAttributes gives f the extended attributes of the file at path, and with them its ACL.
func copyAttributes(f *os.File, path string) error {
	list, err := sized(func(buffer []byte) (int, error) { return unix.Llistxattr(path, buffer) })
	if err != nil {
		return nil //nolint:nilerr // the file system has no attributes, or the file is gone and the save will say so
	}
	fd, names := int(f.Fd()), strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
	if !slices.Contains(names, accessList) {
		_ = unix.Fremovexattr(fd, accessList) // one that f has inherited from its folder would let more people in
	}
	for _, name := range names {
		if slices.Contains(ofContent, name) {
			continue
		}
		value, err := sized(func(buffer []byte) (int, error) { return unix.Lgetxattr(path, name, buffer) })
		if err == nil {
			err = unix.Fsetxattr(fd, name, value, 0)
		}
		// The system sets its own labels, and need not let anyone else.
		if err != nil && (name == accessList || strings.HasPrefix(name, "user.")) {
			return fmt.Errorf("its extended attribute %.80q cannot be kept (%s); change it with a command", name, err.Error())
		}
	}
	return nil
}

// sized makes a system call that says how large a buffer it needs when it is given none.
func sized(call func(buffer []byte) (int, error)) ([]byte, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buffer := make([]byte, size)
	if size, err = call(buffer); err != nil {
		return nil, err
	}
	return buffer[:size], nil
}
