package sshd

import (
	"cmp"
	"errors"
	"net"
	"regexp"
	"strings"

	"charm.land/ssh"

	"hearth/keys"
	"hearth/tui/format"
)

// An identity is who a connection belongs to.
type identity struct {
	user string
	key  keys.Key
	ssh  format.SSH
}

// identityKey finds, in a connection's context, the function that derives its identity once.
type identityKey struct{}

// known says whether a key is worth proving. It is called before the proof, for
// any key that a client cares to name, so it must remember nothing (CVE-2024-45337).
func (s *Server) known(ctx ssh.Context, key ssh.PublicKey) bool {
	_, err := s.opts.Keys.Lookup(key)
	if err != nil {
		s.opts.Log.Info("key refused", "from", ctx.RemoteAddr(), "key", keys.Key{Public: key}.Fingerprint(), "err", err)
	}
	return err == nil
}

// identify runs after the handshake, when the context holds the key that was proven.
func (s *Server) identify(ctx ssh.Context) (identity, error) {
	proven, ok := ctx.Value(ssh.ContextKeyPublicKey).(ssh.PublicKey)
	if !ok {
		return identity{}, keys.ErrUnknownKey
	}
	user, err := s.opts.Keys.Lookup(proven)
	if err != nil {
		return identity{}, err
	}
	id := identity{user: user.Name, key: keys.Key{Public: proven}}
	id.ssh = Line(cmp.Or(s.opts.PublicAddress, ctx.LocalAddr().String()), IdentityOptions(s.opts.Keys, id.key)...)
	s.opts.Log.Info("login", "user", id.user, "from", ctx.RemoteAddr(), "key", id.key.Fingerprint())
	return id, nil
}

// authorise returns a connection's user, if its key still opens their account.
// It is called for every channel, since a connection may outlive its key.
func (s *Server) authorise(ctx ssh.Context) (identity, keys.User, error) {
	id, err := ctx.Value(identityKey{}).(func() (identity, error))()
	if err != nil {
		return id, keys.User{}, err
	}
	user, err := s.opts.Keys.Lookup(id.key.Public)
	if err == nil && user.Name != id.user {
		err = errors.New("the key now belongs to another user")
	}
	return id, user, err
}

// Line returns the ssh command for a host, or host:port, with any further options.
func Line(address string, options ...string) format.SSH {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), "22"
	}
	words := append([]string{"ssh"}, options...)
	if port != "22" {
		words = append(words, "-p", port)
	}
	words = append(words, host)
	for i, word := range words {
		if !bareWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return format.SSH(strings.Join(words, " "))
}

var bareWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// IdentityOptions returns what ssh needs to find one of these keys: nothing,
// unless it is the one that Hearth made.
func IdentityOptions(store *keys.Store, held ...keys.Key) []string {
	if path := store.ClientKeyPath(held); path != "" {
		return []string{"-i", path}
	}
	return nil
}
