package text

import "testing"

func TestEscape(t *testing.T) {
	for in, want := range map[string]string{
		"plain\ttext\n":   "plain\ttext\n",
		"tiếng Việt 日本語":  "tiếng Việt 日本語",
		"\x1b[2Jgone\r":   `\x1b[2Jgone\x0d`,
		"a\u202eb\u009bc": `a\u202eb\u009bc`,
		"bad\xff\x7f":     `bad\xff\x7f`,
	} {
		if got := Escape(in); got != want {
			t.Errorf("Escape(%q) = %q, want %q", in, got, want)
		}
	}
	if got, want := Line("a\nb"), `a\x0ab`; got != want {
		t.Errorf("Line = %q, want %q", got, want)
	}
}

func TestDecode(t *testing.T) {
	for _, in := range []string{"hé", "\xef\xbb\xbfhé", "\xff\xfeh\x00\xe9\x00", "\xfe\xff\x00h\x00\xe9"} {
		if got, err := Decode([]byte(in)); got != "hé" || err != nil {
			t.Errorf("Decode(%q) = %q, %v", in, got, err)
		}
	}
}
