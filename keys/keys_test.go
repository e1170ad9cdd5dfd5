package keys_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"hearth/keys"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("error = %v, want one with %q", err, part)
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

func newKey(t *testing.T) keys.Key {
	t.Helper()
	return keys.Key{Public: signer(t).PublicKey()}
}

func line(public ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
}

// wantOwner checks whom a key identifies; "" is nobody.
func wantOwner(t *testing.T, s *keys.Store, k keys.Key, want string) {
	t.Helper()
	if u, err := s.Lookup(k.Public); u.Name != want || errors.Is(err, keys.ErrUnknownKey) != (want == "") {
		t.Errorf("the key is %q's, %v; want %q", u.Name, err, want)
	}
}

func TestParseAcceptsOnlyPlainPublicKeys(t *testing.T) {
	k := newKey(t)
	key := line(k.Public)
	private, err := open(t, t.TempDir()).HostKey()
	must(t, err)
	cert := &ssh.Certificate{Key: k.Public, CertType: ssh.UserCert, ValidPrincipals: []string{"ann"}}
	must(t, cert.SignCert(rand.Reader, signer(t)))
	for _, c := range []struct {
		name, text string
		comments   []string // of the keys accepted
		refused    string
	}{
		{"comments and blank lines", "# mine\n\n  " + key + " my laptop\n" + key, []string{"my laptop", ""}, ""},
		{"BOM and CRLF", "\uFEFF" + key + " a\r\n" + key + " b\r\n", []string{"a", "b"}, ""},
		{"a warning in a comment", "# never paste a PRIVATE KEY, or BEGIN SSH2 PUBLIC KEY\n" + key + " a", []string{"a"}, ""},
		{"a bad line among good", key + " a\n" + key[:40] + "\n" + key + " b", []string{"a", "b"}, "line 2 is not a public key"},
		{"a forced command", `command="git-shell" ` + key, nil, "line 1 has options"},
		{"a restriction", "restrict " + key, nil, "line 1 has options"},
		{"an authority", "cert-authority " + key, nil, "line 1 has options"},
		{"a certificate", line(cert), nil, "is a certificate"},
		{"a private key", key + "\n" + string(private), nil, "this is a private key"},
		{"PuTTY's private key", "\uFEFFPuTTY-User-Key-File-3: ssh-ed25519\r\n", nil, "this is a private key"},
		{"the SSH2 format", "---- BEGIN SSH2 PUBLIC KEY ----\n", nil, "ssh-keygen -i"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, refused := keys.Parse(c.text)
			if !slices.EqualFunc(got, c.comments, func(g keys.Key, comment string) bool { return g.Comment == comment && line(g.Public) == key }) {
				t.Errorf("accepted %v, want %q", got, c.comments)
			}
			if c.refused != "" || refused != nil {
				wantError(t, errors.Join(refused...), c.refused)
			}
			if want := min(len(c.refused), 1); len(refused) != want {
				t.Errorf("refused %q, want %d", refused, want)
			}
		})
	}
}

func TestAddingAgainOnlyAdds(t *testing.T) {
	dir := t.TempDir()
	s, first, second, smuggled := open(t, dir), newKey(t), newKey(t), newKey(t)
	must(t, s.Add("ann", true, []keys.Key{first}))
	write(t, dir, "users/ann/authorized_keys", "# kept\n"+line(first.Public))
	second.Comment = "two\n" + line(smuggled.Public)
	must(t, s.Add("ann", false, []keys.Key{first, second, second}))

	if u, err := open(t, dir).User("ann"); err != nil || !u.Admin || len(u.Keys) != 2 || u.Created.IsZero() {
		t.Errorf("got %+v, %v", u, err)
	}
	if got := read(t, dir, "users/ann/authorized_keys"); !strings.HasPrefix(got, "# kept\n") {
		t.Errorf("the file holds %q", got)
	}
	wantOwner(t, s, first, "ann")
	wantOwner(t, s, second, "ann")
	wantOwner(t, s, smuggled, "")
}

func TestKeyIdentifiesOneUser(t *testing.T) {
	dir := t.TempDir()
	s, shared, other := open(t, dir, "bob"), newKey(t), newKey(t)
	must(t, s.Add("ann", false, []keys.Key{shared}))
	wantError(t, s.Add("bob", false, []keys.Key{other, shared}), "already belongs to ann")
	wantOwner(t, s, other, "")

	write(t, dir, "users/bob/authorized_keys", line(shared.Public))
	_, err := s.Lookup(shared.Public)
	wantError(t, err, "both ann and bob")
	wantError(t, s.Add("cat", false, []keys.Key{shared}), "already belongs to ann")

	write(t, dir, "users/ann/authorized_keys", "restrict "+line(shared.Public))
	wantOwner(t, s, shared, "bob")
}

func TestBadUserNameIsRefusedEverywhere(t *testing.T) {
	s := open(t, t.TempDir(), "ann")
	for _, name := range []string{"", ".", "..", "x/../ann", "Ann", "-x", "ann\n", strings.Repeat("a", 33)} {
		_, userErr := s.User(name)
		_, namesErr := s.SecretNames(name)
		for _, err := range []error{userErr, namesErr, s.Add(name, false, nil), s.Remove(name), s.SetSecret(name, "A", "x")} {
			wantError(t, err, "cannot name a user")
		}
	}
}

func TestDamagedUserLocksNobodyElseOut(t *testing.T) {
	dir := t.TempDir()
	s, k := open(t, dir, "ann"), newKey(t)
	write(t, dir, "users/ann/account", "{")
	must(t, s.Add("bob", false, []keys.Key{k}))
	wantOwner(t, s, k, "bob")
	users, err := s.Users()
	wantError(t, err, "ann/account")
	if len(users) != 1 {
		t.Errorf("users: %+v", users)
	}
	must(t, s.Remove("ann"))
	wantError(t, s.Remove("ann"), `there is no user "ann"`)
}

func TestNewUserInheritsNothingFromARemovedNamesake(t *testing.T) {
	for name, remove := range map[string]func(s *keys.Store, dir string) error{
		"removed":     func(s *keys.Store, _ string) error { return s.Remove("ann") },
		"interrupted": func(_ *keys.Store, dir string) error { return os.Remove(filepath.Join(dir, "users/ann/account")) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s, k := open(t, dir), newKey(t)
			must(t, s.Add("ann", true, []keys.Key{k}))
			must(t, s.SetSecret("ann", "A", "x"))
			must(t, remove(s, dir))
			wantOwner(t, s, k, "")
			wantError(t, s.SetSecret("ann", "B", "x"), `there is no user "ann"`)

			must(t, s.Add("ann", false, nil))
			wantOwner(t, s, k, "")
			wantSecret(t, s, "ann", "A", "")
		})
	}
}

func TestHostKeyIsMadeOnceAndNeverReplaced(t *testing.T) {
	dir := t.TempDir()
	made := make([][]byte, 8)
	must(t, errors.Join(together(len(made), func(i int) (err error) {
		made[i], err = open(t, dir).HostKey()
		return err
	})...))
	if len(slices.CompactFunc(made, bytes.Equal)) != 1 {
		t.Error("servers that start together got different keys")
	}
	private, err := ssh.ParsePrivateKey(made[0])
	must(t, err)
	if public, err := open(t, dir).HostPublicKey(); err != nil || line(public) != line(private.PublicKey()) {
		t.Errorf("after a restart the key is %v, %v", public, err)
	}
	write(t, dir, "host_ed25519", "damaged")
	_, err = open(t, dir).HostKey()
	wantError(t, err, "restore it from a backup")
}

func TestClientKeyIsOfferedOnlyToItsHolder(t *testing.T) {
	dir := t.TempDir()
	s, other := open(t, dir), newKey(t)
	made, err := s.ClientKey()
	must(t, err)
	if got := s.ClientKeyPath([]keys.Key{other}); got != "" {
		t.Errorf("another user is offered %s", got)
	}
	private, err := ssh.ParsePrivateKey([]byte(read(t, "", s.ClientKeyPath([]keys.Key{other, made}))))
	if err != nil || line(private.PublicKey()) != line(made.Public) {
		t.Errorf("the file holds another key, %v", err)
	}
}

func wantSecret(t *testing.T, s *keys.Store, user, name, want string) {
	t.Helper()
	if got, err := s.Secret(user, name); err != nil || got != want {
		t.Errorf("%s's %s is %q, %v; want %q", user, name, got, err, want)
	}
}

func TestSecretsAreSetReplacedAndRemoved(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, "ann", "bob")
	must(t, errors.Join(s.SetSecret("ann", "B", "old"), s.SetSecret("ann", "B", "new\x00\xff"), s.SetSecret("ann", "A", "a"), s.SetSecret("ann", "C", "c")))
	must(t, s.RemoveSecret("ann", "C"))
	wantError(t, s.RemoveSecret("ann", "C"), "no secret")
	s = open(t, dir)
	wantSecret(t, s, "ann", "B", "new\x00\xff")
	wantSecret(t, s, "bob", "B", "")
	if names, err := s.SecretNames("ann"); err != nil || !slices.Equal(names, []string{"A", "B"}) {
		t.Errorf("names: %q, %v", names, err)
	}
}

func TestSecretsAreBounded(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, "ann")
	wantError(t, s.SetSecret("ann", "A", strings.Repeat("x", keys.MaxSecretBytes+1)), "limit of 16 KB")
	if err := s.SetSecret("ann", "sk-value", ""); err == nil || strings.Contains(err.Error(), "sk-value") {
		t.Errorf("a value given as the name: %v", err)
	}
	for i := range 100 {
		must(t, s.SetSecret("ann", fmt.Sprint("S", i), "x"))
	}
	wantError(t, s.SetSecret("ann", "MORE", "x"), "100 secrets")
	wantSecret(t, s, "ann", "MORE", "")
	must(t, s.SetSecret("ann", "S0", "replaced"))
}

func TestFilesArePrivateAndHoldNoSecretInTheClear(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	s := open(t, dir, "ann")
	must(t, s.SetSecret("ann", "A", "sk-plain-text"))
	_, err := s.HostKey()
	must(t, err)
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		must(t, err)
		info, err := e.Info()
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 || !e.IsDir() && strings.Contains(read(t, dir, name), "sk-plain") {
			t.Errorf("%s, with mode %v, is exposed", name, info.Mode())
		}
		return nil
	}))
}

func TestSecretOpensOnlyInItsPlaceAndWithTheServersKey(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, "ann", "bob")
	must(t, s.SetSecret("ann", "A", "value"))
	sealed := read(t, dir, "users/ann/secrets")
	for _, c := range []struct{ file, content, user, name string }{
		{"users/bob/secrets", sealed, "bob", "A"},
		{"users/ann/secrets", strings.Replace(sealed, `"A"`, `"B"`, 1), "ann", "B"},
		{"secret_key", strings.Repeat("k", 32), "ann", "A"},
	} {
		write(t, dir, "users/ann/secrets", sealed)
		write(t, dir, c.file, c.content)
		_, err := s.Secret(c.user, c.name)
		wantError(t, err, "cannot be decrypted")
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

func TestConcurrentChangesAreAllKept(t *testing.T) {
	const n = 12
	s := open(t, t.TempDir())
	var added []keys.Key
	for range n {
		added = append(added, newKey(t))
	}
	must(t, errors.Join(together(n, func(i int) error {
		return errors.Join(s.Add("ann", false, added[i:i+1]), s.SetSecret("ann", fmt.Sprint("S", i), fmt.Sprint(i)))
	})...))
	for i, k := range added {
		wantOwner(t, s, k, "ann")
		wantSecret(t, s, "ann", fmt.Sprint("S", i), fmt.Sprint(i))
	}

	contested := []keys.Key{newKey(t)}
	if refused := together(n, func(i int) error { return s.Add(fmt.Sprint("user", i), false, contested) }); len(refused) != n-1 {
		t.Errorf("%d users got the same key", n-len(refused))
	}
}
