// Package keys says who may log in, and keeps what must stay secret: the host
// key, each user's authorized keys and account, invites, and encrypted secrets.
//
// All of it is plain files, read when needed, so a change made by another
// process holds for the very next login:
//
//	users/NAME/account          the user exists exactly while this file does
//	users/NAME/authorized_keys  in OpenSSH's format; may be edited by hand
//	users/NAME/secrets          encrypted with secret_key
//	invites/HASH.json           a pending invite, named by the hash of its token
//	removed/NAME.time           when a user of that name was last removed
//	revoked.json                the certificates that an admin has revoked
//
// A [Store] changes the files, under a lock that other processes respect. A
// [Roster] is one reading of them, and decides what a key or certificate opens.
package keys

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/ssh"
)

// A Store is the keys folder of a server.
type Store struct {
	dir         string
	accounts    accountCache
	authorities atomic.Pointer[func() ([]Key, error)] // nil while none is trusted
}

// Open returns the store in dir, creating the folder if need be.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(filepath.Join(dir, "users"), 0o700); err != nil {
		return nil, fmt.Errorf("create the keys folder: %w", err)
	}
	return &Store{dir: dir}, nil
}

// HostKey returns the server's private key as PEM, making it on first use.
func (s *Store) HostKey() ([]byte, error) {
	raw, _, err := s.privateKey("host_ed25519")
	return raw, err
}

// HostPublicKey returns the key that clients know the server by.
func (s *Store) HostPublicKey() (ssh.PublicKey, error) {
	_, public, err := s.privateKey("host_ed25519")
	return public, err
}

// ClientKey returns a key for an owner who has none, making it on first use.
func (s *Store) ClientKey() (Key, error) {
	_, public, err := s.privateKey(clientKeyFile)
	return Key{Public: public, Comment: "made by hearth"}, err
}

// ClientKeyPath returns the file of the private half of [Store.ClientKey], if that key is among held.
func (s *Store) ClientKeyPath(held []Key) string {
	path := filepath.Join(s.dir, clientKeyFile)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	if made, err := s.ClientKey(); err != nil || !(User{Keys: held}).has(made.Public) {
		return ""
	}
	return path
}

const clientKeyFile = "client_ed25519"

func (s *Store) privateKey(name string) ([]byte, ssh.PublicKey, error) {
	raw, err := s.readOrCreate(name, func() ([]byte, error) {
		_, private, err := ed25519.GenerateKey(nil)
		if err != nil {
			return nil, err
		}
		block, err := ssh.MarshalPrivateKey(private, "hearth")
		if err != nil {
			return nil, err
		}
		return pem.EncodeToMemory(block), nil
	})
	if err != nil {
		return nil, nil, err
	}
	signer, err := ssh.ParsePrivateKey(raw)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w; restore it from a backup, or delete it to get a new key", filepath.Join(s.dir, name), err)
	}
	return raw, signer.PublicKey(), nil
}

func (s *Store) readOrCreate(name string, create func() ([]byte, error)) (raw []byte, err error) {
	path := filepath.Join(s.dir, name)
	if raw, err = os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return raw, err
	}
	err = s.locked(func() error {
		if raw, err = os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
			return err // another process was quicker
		}
		if raw, err = create(); err != nil {
			return err
		}
		return save(path, raw)
	})
	return raw, err
}

// locked runs change while no other goroutine or process changes the store.
func (s *Store) locked(change func() error) error {
	lock := flock.New(filepath.Join(s.dir, "lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock the keys folder: %w", err)
	}
	defer lock.Close()
	return change()
}

// save replaces a file all at once. The caller holds the store's lock.
func save(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		_ = os.Remove(f.Name())
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return syncFolderOf(path)
}

// erase deletes a file for good. The caller holds the store's lock.
func erase(path string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	return syncFolderOf(path)
}

// syncFolderOf keeps a loss of power from bringing back access that was taken away.
func syncFolderOf(path string) error {
	if runtime.GOOS == "windows" { // it refuses to flush a folder that is open for reading
		return nil
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// stems returns the names, less the extension, of the files in a folder that
// is made only when it is first needed.
func (s *Store) stems(folder, extension string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(s.dir, folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var stems []string
	for _, e := range entries {
		if stem, ok := strings.CutSuffix(e.Name(), extension); ok {
			stems = append(stems, stem)
		}
	}
	return stems, err
}
