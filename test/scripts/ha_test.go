package scripts

import (
	"encoding/json"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"dfsctl/wire"
)

// findActive waits for an active NameNode, and until every standby that answers is fit to follow it.
func findActive(ts *testscript.TestScript, _ []string) {
	await(ts, "an active NameNode with fit standbys", func() bool {
		ts.Setenv("ACTIVE", "")
		ts.Setenv("STANDBY", "")
		fit := exitCode(ts, []string{"dfsctl", "ha", "status", "--json"}) == 0
		for line := range strings.Lines(ts.ReadFile("stdout")) {
			var member struct {
				Name  wire.NodeName
				State wire.MemberState
				Note  string
			}
			ts.Check(json.Unmarshal([]byte(line), &member))
			if member.State == wire.MemberActive || member.State == wire.MemberStandby {
				ts.Setenv(strings.ToUpper(string(member.State)), string(member.Name))
				fit = fit && member.Note == ""
			}
		}
		return fit && ts.Getenv("ACTIVE") != ""
	})
}
