package perm

import (
	"testing"

	"dfsctl/wire"
)

func TestChanges(t *testing.T) {
	for _, c := range []struct {
		text     string
		dir      bool
		from, to wire.Mode
	}{
		{"640", false, 0o1777, 0o640},
		{"1777", true, 0, 0o1777},
		{"u+x,go-r", false, 0o644, 0o700},
		{"-w", false, 0o666, 0o444},
		{"a+X", false, 0o644, 0o644},
		{"a+X", false, 0o744, 0o755},
		{"a+X", true, 0o644, 0o755},
		{"+t", true, 0o777, 0o1777},
		{"o=", true, 0o1777, 0o770},
		{"g=u", false, 0o604, 0o664},
		{"4755", false, 0, 0o4755},
		{"+s", false, 0o755, 0o6755},
		{"g+s,o+s", true, 0o755, 0o2755},
		{"u-s", true, 0o6755, 0o2755},
		{"u=rw", false, 0o6755, 0o2655},
		{"g=rx", true, 0o2775, 0o2755},
		{"755", false, 0o4700, 0o755},
		{"755", true, 0o2700, 0o2755},
		{"00755", true, 0o2700, 0o755},
		{"u=r+w-r", false, 0o744, 0o244},
	} {
		change, err := Parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		if got := change(c.from, c.dir); got != c.to {
			t.Errorf("%s on %o: got %o, want %o", c.text, c.from, got, c.to)
		}
	}
}

func TestLong(t *testing.T) {
	for want, status := range map[string]wire.FileStatus{
		"-rwsr-Sr-x": {Mode: 0o6745}, "drwxr-s---+": {Dir: true, Mode: 0o2750, HasACL: true}, "lrwxrwxrwx": {Mode: 0o777, Target: "x"},
	} {
		if got := Long(status); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBadModes(t *testing.T) {
	for _, text := range []string{"", "888", "10755", "7777777", "u", "u+S", "u+x,", "z+x", "g=uo", "rwx"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestSpellings(t *testing.T) {
	for mode, want := range map[wire.Mode]string{0o644: "0644 rw-r--r--", 0o1777: "1777 rwxrwxrwt", 0o1770: "1770 rwxrwx--T"} {
		if got := Octal(mode) + " " + Symbolic(mode); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
