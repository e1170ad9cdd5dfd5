package keys_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"hearth/keys"
)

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

func TestFilesArePrivateAndHoldNoSecretInTheClear(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	s := open(t, dir, "ann", "bob")
	must(t, s.SetSecret("ann", "A", "sk-plain-text"))
	must(t, s.Remove("bob"))
	token := invite(t, s, "cat", "ann")
	_, err := s.HostKey()
	must(t, err)
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		must(t, err)
		info, err := e.Info()
		must(t, err)
		text := name
		if !e.IsDir() {
			text += read(t, dir, name)
		}
		if info.Mode().Perm()&0o077 != 0 || strings.Contains(text, "sk-plain") || strings.Contains(text, token) {
			t.Errorf("%s, with mode %v, is exposed", name, info.Mode())
		}
		return nil
	}))
}
