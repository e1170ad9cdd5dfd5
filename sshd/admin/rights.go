package admin

import (
	"context"
	"errors"
)

var errNotAdmin = errors.New("only an admin can do that, and you are no longer one")

// IsAdmin reports whether a user is an admin at this moment. Whoever runs the server always is.
func (d *Desk) IsAdmin(user string) bool { return user == "" || d.Keys.IsAdmin(user) }

// asAdmin is inTurn for an act that only an admin may do. The right is checked
// once the act's turn has come, since a command can wait on its input for as long as its client likes.
func (d *Desk) asAdmin(ctx context.Context, by, target string, do func() error) error {
	return d.inTurn(ctx, target, func() error {
		if !d.IsAdmin(by) {
			return errNotAdmin
		}
		return do()
	})
}

// SetAdmin gives a user an admin's rights, or takes them away. It holds from their next call, on any connection.
func (d *Desk) SetAdmin(ctx context.Context, by, name string, admin bool) error {
	verb := "demote"
	if admin {
		verb = "promote"
	}
	return d.act(ctx, by, verb, name, func(context.Context) error {
		if by == name && !admin {
			return errors.New("that could leave the server with no admin; ask another admin, or do it on the host")
		}
		return d.Keys.SetAdmin(name, admin)
	})
}
