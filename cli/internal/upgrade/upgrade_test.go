package upgrade

import (
	"strings"
	"testing"

	"dfsctl/wire"
)

func TestTheVerdictNamesWhatStandsInTheWay(t *testing.T) {
	old, current := wire.Build{}.OrFirst(), wire.ThisBuild()
	pending := []wire.Problem{{Code: wire.CodeUpgradePending}}
	for _, c := range []struct {
		level    wire.Level
		problems []wire.Problem
		state    wire.NodeState
		build    wire.Build
		blocks   bool
		want     string
	}{
		{wire.Level1, nil, wire.NodeLive, old, true, "run an older release (dn1)"},
		{wire.Level1, pending, wire.NodeLive, old, true, "run an older release (dn1)"},
		{wire.Level1, nil, wire.NodeLate, wire.Build{}, true, "do not answer (dn1)"},
		{wire.Level1, pending, wire.NodeLate, wire.Build{}, false, "every node is upgraded. Run `dfsctl upgrade finalize`"},
		{wire.Level1, nil, wire.NodeDead, wire.Build{}, false, "but the dead (dn1). Run `dfsctl upgrade finalize`"},
		{wire.Level1, pending, wire.NodeLive, current, false, "every node is upgraded. Run `dfsctl upgrade finalize`"},
		{wire.NewestLevel, nil, wire.NodeDead, old, true, "refuses nodes of an older release. Restart dn1"},
		{wire.NewestLevel, nil, wire.NodeLive, current, false, "nothing to finalize"},
	} {
		p := progressOf(wire.ClusterStatus{Level: c.level, Problems: c.problems},
			[]wire.NodeStatus{{Node: wire.Node{Name: "dn1"}, State: c.state}},
			[]wire.NodeBuild{{Name: "nn1", Build: current}, {Name: "dn1", Build: c.build}})
		if got := p.Verdict(); !strings.Contains(got, c.want) || (p.remaining() != "") != c.blocks {
			t.Errorf("%+v: the verdict is %q, and what remains is %q", c, got, p.remaining())
		}
	}
}
