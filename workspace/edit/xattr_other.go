//go:build !linux && !darwin

package edit

import "os"

func copyAttributes(*os.File, string) error { return nil }
