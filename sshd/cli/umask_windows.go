package cli

// keepPrivate does nothing: a new file takes the access list of its folder.
func keepPrivate() (restore func()) { return func() {} }
