package audit

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestTextFromTheLogStaysText(t *testing.T) {
	const hostile = "\u009b2J\u202e"
	entry := client.AuditEntry{
		User: hostile, Host: hostile, Via: hostile, Call: hostile, Outcome: hostile, Paths: []string{"/\x1b[2J\n"}, Node: "nn1",
		Args: []byte(`{"` + hostile + `":"` + hostile + `"}`), Line: []byte(`{"user":"` + hostile + `"}`),
	}
	for _, asJSON := range []bool{false, true} {
		var out bytes.Buffer
		env := shell.New(shell.Process{Stdout: &out, Stderr: &out})
		env.JSON = asJSON
		printEntry(env, entry)
		env.Stdout.Flush()
		if got := out.String(); strings.IndexFunc(got, func(r rune) bool { return r < ' ' || r > '~' }) != len(got)-1 || !strings.Contains(got, "2J") {
			t.Errorf("printed %q", got)
		}
	}
}

func TestSinceIsAnAgeOrALocalTime(t *testing.T) {
	now := time.Date(2027, 1, 5, 11, 30, 0, 0, time.FixedZone("", 3600))
	for _, typed := range []string{"2h", "2027-01-05 09:30", "2027-01-05T08:30:00Z", "2027-01-05T09:30", "09:30", "9:30:00"} {
		if got, err := parseSince(typed, now); err != nil || got != wire.TimeOf(now.Add(-2*time.Hour)) {
			t.Errorf("%q is %v, %v", typed, got.Std(), err)
		}
	}
	if got, err := parseSince("23:30", now); err != nil || got != wire.TimeOf(now.Add(-12*time.Hour)) {
		t.Errorf("23:30 is %v, %v", got.Std(), err)
	}
}
