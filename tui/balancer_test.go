package tui

import (
	"slices"
	"testing"

	"dfsctl/wire"
)

func TestARunBetweenVolumesIsShownAsOne(t *testing.T) {
	if words := goalCommand("start", wire.BalancerGoal{Threshold: 5, VolumesOnly: true}); !slices.Contains(words, "--volumes-only") {
		t.Errorf("%v would move blocks between nodes", words)
	}
	plan := wire.BalancerPlan{Uneven: []wire.UnevenNode{{Name: "dn1", Bytes: 1 << 20}}}
	if got, want := describePlan(&plan), "Blocks would move between the volumes of 1 node."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
