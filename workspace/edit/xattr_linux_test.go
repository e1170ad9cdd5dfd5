package edit_test

import (
	"errors"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"hearth/workspace/edit"
	"hearth/workspace/wire"
)

// aclFor4242 is, in the kernel's form, user::rw- user:4242:rw- group::--- mask::rw- other::---.
const aclFor4242 = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\x92\x10\x00\x00" +
	"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"

func setAttribute(t *testing.T, path, name, value string) {
	t.Helper()
	err := unix.Setxattr(path, name, []byte(value), 0)
	if errors.Is(err, unix.ENOTSUP) {
		t.Skipf("this file system has no %s", name)
	}
	must(t, err)
}

func attributeAfterEdit(t *testing.T, path, name string) string {
	t.Helper()
	_, err := edit.Edit(path, wire.EditArgs{Path: "f", Old: "a", New: "b"})
	must(t, err)
	buffer := make([]byte, 256)
	n, _ := unix.Getxattr(path, name, buffer)
	return string(buffer[:max(n, 0)])
}

func TestASaveKeepsExtendedAttributesAndTheACL(t *testing.T) {
	for name, value := range map[string]string{"user.origin": "scanner", "system.posix_acl_access": aclFor4242} {
		t.Run(name, func(t *testing.T) {
			path := file(t, "a")
			setAttribute(t, path, name, value)
			if got := attributeAfterEdit(t, path, name); got != value {
				t.Errorf("got %q, want %q", got, value)
			}
		})
	}
}

func TestASaveDoesNotGiveAFileItsFoldersACL(t *testing.T) {
	path := file(t, "a")
	setAttribute(t, filepath.Dir(path), "system.posix_acl_default", aclFor4242)
	if got := attributeAfterEdit(t, path, "system.posix_acl_access"); got != "" {
		t.Errorf("the file has gained the ACL %q", got)
	}
}
