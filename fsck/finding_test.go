package fsck

import (
	"strings"
	"testing"

	"dfsctl/wire"
)

func TestOnlyWhatNoAbsentNodeOrDiskCanHaveIsLost(t *testing.T) {
	dn1 := wire.Node{Name: "dn1"}
	live := wire.NodeStatus{Node: dn1, State: wire.NodeLive, Reported: true}
	dead := wire.NodeStatus{Node: dn1, State: wire.NodeDead, Reported: true}
	unheard := wire.NodeStatus{Node: dn1, State: wire.NodeLate}
	unmounted := live
	unmounted.Volumes = []wire.VolumeStatus{{State: wire.VolumeOK}, {State: wire.VolumeBlank}}
	goodOnDead := []wire.ReplicaStatus{{Node: dn1, State: wire.NodeDead, Verdict: wire.VerdictGood}}
	damagedOnDead := []wire.ReplicaStatus{{Node: dn1, State: wire.NodeDead, Verdict: wire.VerdictCorrupt}}

	for name, c := range map[string]struct {
		node           wire.NodeStatus
		fault          wire.Fault
		replicas       []wire.ReplicaStatus
		prospect, next string
	}{
		"all nodes are here":            {live, wire.FaultMissing, nil, "lost", "-move"},
		"the holder is dead":            {dead, wire.FaultMissing, goodOnDead, "returns with dn1", "node forget"},
		"the good copy's node is dead":  {dead, wire.FaultCorrupt, goodOnDead, "returns with dn1", "node forget"},
		"a damaged copy's node is dead": {dead, wire.FaultCorrupt, damagedOnDead, "may return with dn1", "node forget"},
		"a node died before its report": {dead, wire.FaultMissing, nil, "may return with dn1", "node forget"},
		"an unrelated node is dead":     {dead, wire.FaultCorrupt, nil, "lost", "-move"},
		"the NameNode restarted":        {unheard, wire.FaultCorrupt, nil, "may return with dn1", "node forget"},
		"a disk is not mounted":         {unmounted, wire.FaultMissing, nil, "may return with dn1", "node adopt"},
		"copies are only too few":       {dead, wire.FaultUnder, goodOnDead, "cannot be repaired now: stuck", "repair goes on"},
	} {
		file := &wire.CheckedFile{Blocks: []wire.CheckedBlock{{Fault: c.fault, Replicas: c.replicas, Obstacle: "stuck"}}}
		if f := (roster{c.node}).examine(file)[0]; f.Prospect() != c.prospect || !strings.Contains(f.Next, c.next) {
			t.Errorf("%s: got %q and %q", name, f.Prospect(), f.Next)
		}
	}
}

func TestWhatRepairHasNotTriedIsNotLost(t *testing.T) {
	for untried, want := range map[bool]Outlook{true: Blocked, false: Lost} {
		file := &wire.CheckedFile{Blocks: []wire.CheckedBlock{{Fault: wire.FaultCorrupt, Obstacle: "stuck", Untried: untried}}}
		if f := (roster{}).examine(file)[0]; f.Outlook != want {
			t.Errorf("the outlook is %s, want %s", f.Outlook, want)
		}
	}
}

func TestFragmentsOnLateNodesAreNotCountedAsReadable(t *testing.T) {
	var block wire.CheckedBlock
	for i, state := range []wire.NodeState{wire.NodeLive, wire.NodeLate, wire.NodeLate} {
		block.Fragments = append(block.Fragments, wire.FragmentStatus{ReplicaStatus: wire.ReplicaStatus{State: state, Verdict: wire.VerdictGood}, Index: i})
	}
	f := Finding{Code: wire.ErasureCode{Data: 2, Parity: 1}, Blocks: []wire.CheckedBlock{block}}
	if got := f.FragmentsLeft(); got != "3 of 3 fragments are left, but only 1 on live DataNodes, and reading needs 2" {
		t.Error(got)
	}
}

func TestBatchesAreBoundedInBytesAndBlocks(t *testing.T) {
	blocks := make([]wire.CheckedBlock, 5000)
	for i, length := range []int64{wire.MaxBlockSize, 128 << 20, 128 << 20, 128 << 20} {
		blocks[i].Block.Length = length
	}
	total := 0
	for _, b := range batchesOf([]wire.CheckedFile{{Blocks: blocks}}) {
		if total += len(b.blocks); len(b.blocks) > wire.MaxPage || len(b.blocks) > 1 && b.weight > batchBytes {
			t.Errorf("a batch has %d blocks and weighs %d", len(b.blocks), b.weight)
		}
	}
	if total != len(blocks) {
		t.Errorf("the batches hold %d of %d blocks", total, len(blocks))
	}
}
