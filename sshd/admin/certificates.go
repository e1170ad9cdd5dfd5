package admin

import (
	"context"
	"time"

	"hearth/keys"
)

// RevokeCertificates voids the certificates that a revocation names, and ends their connections.
func (d *Desk) RevokeCertificates(ctx context.Context, by string, r keys.Revocation) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if !d.IsAdmin(by) {
		return errNotAdmin
	}
	defer d.review()
	return d.record(by, "revoke certificate", r.Value, d.Keys.Revoke(r, time.Now()), "kind", string(r.Kind))
}
