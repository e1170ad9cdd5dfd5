package keys_test

import (
	"crypto/rand"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"hearth/keys"
)

func TestARevocationVoidsWhatItNamesAndNothingElse(t *testing.T) {
	for kind, voidsLater := range map[keys.RevocationKind]bool{
		keys.ByCertificate: false, keys.BySerial: false, keys.ByKey: true, keys.ByID: true,
	} {
		s, authority := trusting(t, t.TempDir(), "ann")
		stolen, other := certify(t, authority, epoch, "ann"), certify(t, authority, epoch, "ann")
		stolen.KeyId, stolen.Serial = "laptop", 7
		later := *stolen
		later.Serial = 8
		must(t, stolen.SignCert(rand.Reader, authority))
		must(t, later.SignCert(rand.Reader, authority))
		r := map[keys.RevocationKind]keys.Revocation{
			keys.ByCertificate: keys.RevocationOf(stolen), keys.ByKey: keys.RevocationOf(stolen.Key),
			keys.BySerial: {Kind: kind, Value: "7"}, keys.ByID: {Kind: kind, Value: "laptop"},
		}[kind]
		must(t, s.Revoke(r, time.Now()))
		must(t, s.Revoke(r, time.Now()))

		roster, err := s.Roster()
		must(t, err)
		for cert, void := range map[*ssh.Certificate]bool{stolen: true, other: false, &later: voidsLater} {
			if _, err := roster.Authenticate(cert, netip.Addr{}, time.Now()); (err != nil) != void {
				t.Errorf("by %s, serial %d: %v", kind, cert.Serial, err)
			}
		}
		if all, err := s.Revocations(); len(all) != 1 {
			t.Errorf("by %s: listed %v, %v", kind, all, err)
		}
	}
}

func TestDamagedRevocationsAdmitNoCertificateAndAreNotOverwritten(t *testing.T) {
	for _, damage := range []string{"", `[{"kind":"serial"`, `[{"kind":"serail","value":"7"}]`} {
		dir := t.TempDir()
		s, authority := trusting(t, dir, "ann")
		write(t, dir, "revoked.json", damage)
		roster, err := s.Roster()
		wantError(t, err, "revoked.json is mended")
		_, err = roster.Authenticate(certify(t, authority, epoch, "ann"), netip.Addr{}, time.Now())
		wantError(t, err, "may have been revoked")
		wantError(t, s.Revoke(keys.Revocation{Kind: keys.BySerial, Value: "1"}, time.Now()), "revoked.json")
	}
}
