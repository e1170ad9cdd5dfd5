// Package egress is the daemon's forward proxy, by which sandboxes without a network get out.
package egress
