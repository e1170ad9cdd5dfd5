package wire

import (
	"bytes"
	"errors"
	"testing"
)

func TestAnOversizedFrameIsRefusedBeforeItIsRead(t *testing.T) {
	_, _, err := ReadFrame(bytes.NewReader([]byte{byte(Result), 0xff, 0xff, 0xff, 0xff}))
	if !errors.As(err, new(SizeError)) {
		t.Errorf("reading: %v, want a SizeError", err)
	}
	var sent bytes.Buffer
	if err := WriteFrame(&sent, Result, make([]byte, MaxFrame+1)); !errors.As(err, new(SizeError)) || sent.Len() > 0 {
		t.Errorf("writing: %v after %d bytes, want a SizeError and none", err, sent.Len())
	}
}

func TestWorkspaceNamesCannotBePaths(t *testing.T) {
	for name, want := range map[string]bool{
		"main": true, "shop.k3x9": true, "商店": true,
		"": false, ".": false, "..": false, "a/b": false, "-rf": false, "a b": false, "a\n": false,
	} {
		if got := CheckWorkspace(name) == nil; got != want {
			t.Errorf("%q is valid: %v", name, got)
		}
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add([]byte{byte(Stdout), 0, 0, 0, 2, 'h', 'i'})
	f.Add([]byte{byte(Call), 0, 0, 0, 9, '{'})
	f.Fuzz(func(t *testing.T, data []byte) {
		kind, payload, err := ReadFrame(bytes.NewReader(data))
		if err != nil {
			return
		}
		var again bytes.Buffer
		if err := WriteFrame(&again, kind, payload); err != nil || !bytes.HasPrefix(data, again.Bytes()) {
			t.Errorf("%q was read as %q, %v", data, again.Bytes(), err)
		}
	})
}
