package disk

import "os"

// RemoveAll is os.RemoveAll, since no worker shapes a tree on Windows.
func RemoveAll(dir string) error { return os.RemoveAll(dir) }
