package keys

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAnAccountIsReadAgainOnlyOnceItsFileHasChanged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "account")
	var cache accountCache
	reads := 0
	expect := func(when string, want int) {
		t.Helper()
		for range 2 {
			_, _ = cache.get(path, func() (Account, error) { reads++; return Account{}, nil })
		}
		if reads != want {
			t.Errorf("%s: %d reads, want %d", when, reads, want)
		}
	}
	write := func(date time.Time) {
		if err := os.WriteFile(path, []byte("{}"), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, date, date); err != nil {
			t.Fatal(err)
		}
	}
	write(time.Now().Add(-time.Hour))
	expect("at rest", 1)
	write(time.Now().Add(time.Hour)) // which is as unsettled as now is, however slow the machine
	expect("after a change of the same size", 3)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect("once it is gone", 5)
}
