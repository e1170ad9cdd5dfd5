package charset

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestTextReadsFilesAsPeopleSaveThem(t *testing.T) {
	for _, c := range []struct{ name, raw, want, encoding string }{
		{"plain", "héllo\n", "héllo\n", "UTF-8"},
		{"BOM and CRLF", "\xef\xbb\xbfa\r\nb\r\n", "a\nb\n", "UTF-8 with BOM"},
		{"old Mac line ends", "a\rb\r", "a\nb\n", "UTF-8"},
		{"UTF-16LE", "\xff\xfea\x00\r\x00\n\x00", "a\n", "UTF-16LE"},
		{"UTF-16BE", "\xfe\xff\x00a\x4e\x2d", "a中", "UTF-16BE"},
		{"UTF-16 without a mark", "a\x00b\x00c\x00", "abc", "UTF-16LE"},
		{"GB18030", "// \xc4\xe3\xba\xc3\xca\xc0\xbd\xe7\n", "// 你好世界\n", "GB18030"},
		{"Windows-1252", "na\xefve caf\xe9s \x80", "naïve cafés €", "Windows-1252"},
		{"UTF-8 with a stray byte", "你好世界\xff", "你好世界\uFFFD", "UTF-8"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := Text([]byte(c.raw)); got != c.want {
				t.Errorf("Text = %q, want %q", got, c.want)
			}
			if _, e := Decode([]byte(c.raw)); e.String() != c.encoding {
				t.Errorf("encoding = %s, want %s", e, c.encoding)
			}
			if Binary([]byte(c.raw)) {
				t.Error("taken for a binary file")
			}
		})
	}
}

func TestBinaryFilesAreRecognised(t *testing.T) {
	for _, raw := range []string{"\x7fELF\x02\x01\x01\x00\x00\x00\x00", "\x01\x00\x02\x00\x03\x00", "\x00\x00\x00\x00"} {
		if !Binary([]byte(raw)) {
			t.Errorf("%q taken for text", raw)
		}
	}
}

func TestDecodingLosesNoByte(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\xff\xfe", "\xfe\xff", "\xef\xbb\xbf", "a", "\x00", "\xc4\xe3", "é", "\x81", "\xd8", "\r\n"}
	for range 5000 {
		var raw []byte
		for range rng.IntN(8) {
			raw = append(raw, pieces[rng.IntN(len(pieces))]...)
		}
		text, e := Decode(raw)
		if back, err := e.Encode(text); err != nil || !bytes.Equal(back, raw) {
			t.Fatalf("%q came back from %s as %q, %v", raw, e, back, err)
		}
	}
}
