package state

import (
	"crypto/sha256"
	"slices"

	"hearth/engine/event"
	"hearth/engine/tool"
)

// remembered is how many failed calls are kept to compare with, so a cycle through a few is noticed too.
const remembered = 32

// failures are the calls that have failed since one last changed anything, or a person spoke.
type failures [][sha256.Size]byte

// after returns the failures that follow a result, and how often its very call is among them.
func (f failures) after(c Call, r event.ToolResult) (failures, int) {
	switch t, _ := tool.Find(c.Name); {
	case r.Outcome == event.Interrupted, !r.Failed && t.ReadOnly:
		return f, 0
	case !r.Failed:
		return nil, 0
	}
	key := sha256.Sum256([]byte(c.Name + c.Arguments))
	f = append(slices.Clip(f[max(len(f)+1-remembered, 0):]), key)
	times := 0
	for _, other := range f {
		if other == key {
			times++
		}
	}
	return f, times
}
