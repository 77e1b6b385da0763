package columns

import (
	"bytes"
	"testing"

	"dfsctl/cli/shell"
)

func TestHumanSizes(t *testing.T) {
	for size, want := range map[int64]string{
		0: "0", 1023: "1023", 1024: "1 K", 1025: "1.0 K", 64 << 20: "64 M", 3 << 29: "1.5 G", 1<<20 - 1: "1.0 M", 1<<63 - 1: "8.0 E",
	} {
		if got := (Sizes{Human: true}).Spell(size); got != want {
			t.Errorf("%d: got %q, want %q", size, got, want)
		}
	}
}

func TestColumnsGrowAndEscapeOnlyForTerminals(t *testing.T) {
	for terminal, want := range map[bool]string{
		false: "é      1 a\x1b\nlong 100 b\n",
		true:  "é      1 a\\x1b\nlong 100 b\n",
	} {
		var out bytes.Buffer
		env := shell.New(shell.Process{Stdout: &out})
		env.StdoutIsTerminal = terminal
		table := NewTable(env, " ", -1, 2)
		table.Add("é", "1", "a\x1b")
		table.Add("long", "100", "b")
		table.Flush()
		if env.Stdout.Flush(); out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	}
}
