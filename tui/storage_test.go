package tui

import (
	"context"
	"testing"
	"time"

	"dfsctl/fsck"
	"dfsctl/wire"
)

func (f *fake) Storage(_ context.Context, name string) (wire.StorageReply, error) {
	return answer(f, func() wire.StorageReply { return wire.StorageReply{Dir: name, Rules: f.rules, Replication: 3} })
}

// codedCluster has a file whose block has lost one fragment, and has another on a dead node.
func codedCluster() *fake {
	f := healthyCluster(6)
	for i := range f.nodes {
		f.nodes[i].Tier = []wire.Tier{"disk", "ssd"}[i/4]
	}
	code := wire.ErasureCode{Data: 3, Parity: 2}
	f.rules = []wire.DirectoryRule{{Dir: "/logs", StorageRule: wire.StorageRule{
		Storage: wire.Storage{Code: code, After: 7 * 24 * time.Hour}, Fields: wire.StorageCode | wire.StorageAfter,
	}}}
	f.status.Storage = wire.StorageCounts{Rules: 1, CodedBlocks: 3200, Saved: 533 * gib, Converting: 40}
	file := finding("/logs/web.log", f.dirs["/logs"][0], wire.FaultUnder, fsck.Repairing, wire.ReplicaStatus{})
	block := &file.Blocks[0]
	block.Replicas, block.Coding = nil, &wire.Coding{Code: code}
	for _, index := range []int{0, 2, 3, 4} {
		block.Fragments = append(block.Fragments, wire.FragmentStatus{
			Index: index, ReplicaStatus: wire.ReplicaStatus{Node: f.nodes[index].Node, State: wire.NodeLive, Verdict: wire.VerdictGood},
		})
	}
	block.Fragments[2].State = wire.NodeDead
	file.Findings[0].Code, file.Findings[0].Holders, f.findings = code, block.Holders(), []*fsck.File{file}
	return f
}

func TestCodesAndTiers(t *testing.T) {
	var frames album
	for _, keys := range []string{"1", "2", "2 /ssd Enter Enter", "4 f Enter", "4 f Enter Enter"} {
		sit(t, codedCluster, Options{}, func(s *session) {
			s.wait(10 * time.Second)
			s.press(keys)
			frames.add(s, keys)
		})
	}
	frames.compare(t, "storage")
}
