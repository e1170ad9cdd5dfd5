package keys

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
)

// A Key is a public key that may log in.
type Key struct {
	Public  ssh.PublicKey
	Comment string
}

// Fingerprint returns the key's SHA-256 fingerprint, as ssh-keygen -l prints it.
func (k Key) Fingerprint() string { return ssh.FingerprintSHA256(k.Public) }

func (k Key) is(other ssh.PublicKey) bool { return bytes.Equal(k.Public.Marshal(), other.Marshal()) }

func (k Key) line() string {
	fields := append(strings.Fields(string(ssh.MarshalAuthorizedKey(k.Public))), strings.Fields(k.Comment)...)
	return strings.Join(fields, " ") + "\n"
}

// These match only at the start of a line: the same words in a comment must not lock a user out.
var (
	privateHeader = regexp.MustCompile(`(?m)^\s*(-+ ?BEGIN .*PRIVATE KEY|PuTTY-User-Key-File)`)
	ssh2Header    = regexp.MustCompile(`(?m)^\s*-+ ?BEGIN SSH2 PUBLIC KEY`)
)

// Parse reads text in the format of authorized_keys, and says which lines it
// refused. A key with options is refused: to accept it without enforcing them
// would grant more than its owner meant to.
func Parse(text string) (keys []Key, refused []error) {
	text = strings.TrimPrefix(text, "\uFEFF")
	if privateHeader.MatchString(text) {
		return nil, []error{errors.New("this is a private key; give the public one, whose name ends in .pub")}
	}
	if ssh2Header.MatchString(text) {
		return nil, []error{errors.New("this key is in the SSH2 format; convert it with: ssh-keygen -i -f FILE")}
	}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, err := parseLine(line)
		if err != nil {
			refused = append(refused, fmt.Errorf("line %d %w", i+1, err))
			continue
		}
		keys = append(keys, key)
	}
	return keys, refused
}

func parseLine(line string) (Key, error) {
	public, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return Key{}, errors.New(`is not a public key; one looks like "ssh-ed25519 AAAA… name", on a single line`)
	}
	if len(options) > 0 {
		return Key{}, errors.New("has options before the key, which Hearth does not enforce; remove them to use the key")
	}
	if _, ok := public.(*ssh.Certificate); ok {
		return Key{}, errors.New("is a certificate; give the plain public key")
	}
	return Key{public, comment}, nil
}
