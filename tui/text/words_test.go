package text_test

import (
	"strings"
	"testing"

	"dfsctl/tui/text"
	"dfsctl/wire"
)

func TestPlurals(t *testing.T) {
	if got := text.Count(1, "directory") + ", " + text.Count(3, "directory") + ", " + text.Count(0, "coded block"); got != "1 directory, 3 directories, 0 coded blocks" {
		t.Error(got)
	}
}

func TestFilesAreNotCalledReadableBeforeADeadNodesBlocksAreCounted(t *testing.T) {
	status := wire.ClusterStatus{Problems: []wire.Problem{{Code: "NODE_DEAD"}}, Nodes: wire.NodeCounts{Live: 2, Dead: 1}}
	for _, status.Recounting = range []bool{false, true} {
		if said := text.Consequence(status); strings.Contains(said, "All files are readable") == status.Recounting {
			t.Errorf("with Recounting %v it says %q", status.Recounting, said)
		}
	}
}

func TestTheVerdictTellsOfFailingWritesAndNotOfTheTrash(t *testing.T) {
	for code, want := range map[wire.Code]string{
		wire.CodeCannotWrite: "1 problem. All files are readable. Writes fail.",
		wire.CodeMemoryLow:   "1 problem. All files are readable. New files are refused.",
	} {
		status := wire.ClusterStatus{Problems: []wire.Problem{{Code: code}}, Blocks: wire.BlockCounts{Corrupt: 2}, LostInTrash: 2}
		if said := text.Consequence(status); said != want {
			t.Errorf("with %s it says %q", code, said)
		}
	}
}

func TestFilesAreNotCalledReadableOnMetadataThatMayBeOld(t *testing.T) {
	for code, readable := range map[string]bool{wire.SafeModeOperator: true, wire.SafeModeRollback: false, wire.SafeModeUnconfirmed: false} {
		status := wire.ClusterStatus{Problems: []wire.Problem{{Code: wire.CodeSafeMode}}, SafeMode: []wire.SafeModeReason{{Code: code}}}
		if said := text.Consequence(status); strings.Contains(said, "All files are readable") != readable {
			t.Errorf("in safe mode for %s it says %q", code, said)
		}
	}
}
