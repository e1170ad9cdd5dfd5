package engine

import (
	"context"
	"fmt"

	"hearth/engine/event"
	"hearth/engine/state"
	"hearth/engine/tool"
	"hearth/workspace/edit"
)

// approvedDigest identifies the change that a person has approved for a call. It is empty if there is none.
func approvedDigest(c state.Call) string {
	if c.Decision == nil {
		return ""
	}
	return c.Asked.Digest
}

// preview adds to an approval the change that its call would make now.
func (t *turn) preview(ctx context.Context, a event.Approval, action tool.Action) (event.Approval, error) {
	if action.Preview == nil {
		return a, nil
	}
	p, err := action.Preview(ctx)
	if err != nil {
		return a, err
	}
	a.Diff, a.Digest = t.gate.Mask(p.Diff), p.Digest
	return a, nil
}

// changedSinceApproval reports whether an approved call would now make another change than
// the one that was shown, and if so tells whoever is watching why they are asked again.
func (t *turn) changedSinceApproval(ctx context.Context, c state.Call, action tool.Action) (bool, error) {
	if c.Decision == nil || action.Preview == nil {
		return false, nil
	}
	now, err := t.preview(ctx, event.Approval{}, action)
	same := now.Digest == c.Asked.Digest
	if c.Asked.Digest == "" { // it was asked before approvals had digests
		same = now.Diff == c.Asked.Diff && now.Diff != "" && !edit.IsCut(now.Diff)
	}
	switch {
	case err != nil:
		return true, nil //nolint:nilerr // asking again meets the same error, and gives it to the model
	case same && c.Subject == action.Subject:
		return false, nil
	}
	return true, t.notice(fmt.Sprintf("%s has changed since request %d was made, so what was approved is not what "+
		"would happen now; nothing was done, and it asks again", action.Subject, c.Asked.N))
}
