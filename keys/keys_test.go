package keys_test

import (
	"crypto/ed25519"
	"crypto/rsa"
	"errors"
	"math/big"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"hearth/keys"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks that err holds part, or is nil if part is "".
func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if (err == nil) != (part == "") || err != nil && !strings.Contains(err.Error(), part) {
		t.Errorf("error = %v, want %q", err, part)
	}
}

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("error = %v, want %v", err, target)
	}
}

func open(t *testing.T, dir string, users ...string) *keys.Store {
	t.Helper()
	s, err := keys.Open(dir)
	must(t, err)
	for _, name := range users {
		must(t, s.Add(name, false, nil))
	}
	return s
}

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	raw, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(raw)
}

func signer(t *testing.T) ssh.Signer {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	s, err := ssh.NewSignerFromKey(private)
	must(t, err)
	return s
}

func newKey(t *testing.T, options ...string) keys.Key {
	t.Helper()
	return keys.Key{Public: signer(t).PublicKey(), Options: options}
}

// rsaKey has a modulus of the given size, and no private half.
func rsaKey(t *testing.T, bits uint) ssh.PublicKey {
	t.Helper()
	public, err := ssh.NewPublicKey(&rsa.PublicKey{N: new(big.Int).Lsh(big.NewInt(1), bits-1), E: 65537})
	must(t, err)
	return public
}

func line(public ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
}

// The address and time of a login, where a test does not care. The address is one kept for documentation.
var (
	office = netip.MustParseAddr("192.0.2.7")
	noon   = time.Date(2030, time.June, 15, 12, 0, 0, 0, time.UTC)
)

func roster(t *testing.T, s *keys.Store) keys.Roster {
	t.Helper()
	r, err := s.Roster()
	must(t, err)
	return r
}

func login(s *keys.Store, key ssh.PublicKey) (keys.Grant, error) {
	r, _ := s.Roster() // damage must not stand in the way
	return r.Authenticate(key, office, noon)
}

// wantOwner checks whom a key identifies; "" is nobody.
func wantOwner(t *testing.T, s *keys.Store, k keys.Key, want string) {
	t.Helper()
	if g, err := login(s, k.Public); g.User.Name != want || errors.Is(err, keys.ErrUnknownKey) != (want == "") {
		t.Errorf("the key is %q's, %v; want %q", g.User.Name, err, want)
	}
}

// together runs n changes at once, and returns the errors of those that failed.
func together(n int, change func(i int) error) []error {
	errs := make([]error, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { errs[i] = change(i) })
	}
	all.Wait()
	return slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}
