package client

import (
	"strings"
	"testing"

	"dfsctl/wire"
)

func TestAVoterMayStopOnlyIfAQuorumWithAFitNameNodeRemains(t *testing.T) {
	for _, c := range []struct {
		name   string
		adjust func(g Group)
		stop   []wire.NodeName
		reason string
	}{
		{"the active", func(Group) {}, []wire.NodeName{"nn1"}, ""},
		{"two voters", func(Group) {}, []wire.NodeName{"nn1", "jn1"}, "a quorum is 2 of the 3 voters, and 1 would be left"},
		{"another is down", func(g Group) { g[2].State = wire.MemberUnreachable }, []wire.NodeName{"nn2"}, "a quorum"},
		{"another lags", func(g Group) { g[2].Lagging = true }, []wire.NodeName{"nn2"}, "a quorum"},
		{"the one that is down", func(g Group) { g[2].State = wire.MemberUnreachable }, []wire.NodeName{"jn1"}, ""},
		{"the standby is unfit", func(g Group) { g[1].Unfit = "its disk is low" }, []wire.NodeName{"nn1"}, "no NameNode that is fit"},
		{"no voter", func(g Group) { g[1].Leader, g[2].Leader = "", "" }, []wire.NodeName{"cn1"}, ""},
	} {
		member := func(name wire.NodeName, role wire.Role, state wire.MemberState) MemberReport {
			m := wire.Member{Name: name, Role: role, Voter: role != wire.RoleCheckpointNode}
			return MemberReport{MemberStatus: wire.MemberStatus{Member: m, State: state, Leader: "nn1"}}
		}
		group := Group{
			member("nn1", wire.RoleNameNode, wire.MemberActive), member("nn2", wire.RoleNameNode, wire.MemberStandby),
			member("jn1", wire.RoleJournalNode, wire.MemberFollower), member("cn1", wire.RoleCheckpointNode, wire.MemberFollower),
		}
		c.adjust(group)
		if got := strings.Join(quorumWithout(group, c.stop), "; "); (got == "") != (c.reason == "") || !strings.Contains(got, c.reason) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.reason)
		}
	}
}
