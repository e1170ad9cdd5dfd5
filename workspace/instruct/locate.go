package instruct

import (
	"path/filepath"
	"strings"

	"hearth/workspace/wire"
)

// Locate returns where a file is, as permission rules see it. target is path with its links resolved.
func (p Places) Locate(path, target string) (l wire.Location) {
	root := p.Workspace + "/"
	if p.Base != "" && strings.HasPrefix(target, p.Base+"/") {
		root = p.Base + "/" // a project's rules are about its files, in whichever checkout they lie
	}
	l.Written = strings.TrimPrefix(filepath.Clean(path), root)
	l.Path, l.Inside = strings.CutPrefix(target, root)
	return l
}
