package journal

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// startGroup runs three members, joined in memory. The one whose ID is in isolated hears and says nothing.
func startGroup(t *testing.T, isolated *atomic.Uint64) (nodes []*node) {
	members := []Member{{ID: 1, Name: "nn1"}, {ID: 2, Name: "nn2"}, {ID: 3, Name: "nn3"}}
	for _, member := range members {
		fake := disk.NewFake()
		must(t, format(fake, testDir, identity{"c1", member.Name, member.ID}, members, strings.NewReader("genesis")))
		n, err := open(t, fake, member.Name)
		must(t, err)
		n.send = func(message *pb.Message) {
			if id := isolated.Load(); id != message.GetFrom() && id != message.GetTo() {
				peer, copied := nodes[message.GetTo()-1], proto.CloneOf(message)
				go func() { _ = peer.withRaft(func() { _ = peer.raft.Step(copied) }) }()
			}
		}
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		n.run()
	}
	return nodes
}

func elected(t *testing.T, nodes []*node) *node {
	time.Sleep(30 * time.Second)
	for _, n := range nodes {
		if n.Status().Leading {
			return n
		}
	}
	t.Fatal("nobody leads")
	return nil
}

func TestDeposedLeaderServesNothingAndItsEntryIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var isolated atomic.Uint64
		nodes := startGroup(t, &isolated)
		old := elected(t, nodes)
		old.add("a", 1)
		const readers = 8
		reads, term := make(chan error, readers), old.Status().Term
		readAll := func() {
			for range readers {
				go func() { reads <- old.Barrier(t.Context(), term) }()
			}
		}
		readAll()
		for range readers {
			must(t, <-reads)
		}

		isolated.Store(old.self)
		readAll()
		wantError(t, old.try("doomed"), wire.NoAnswer, "")
		for range readers {
			wantError(t, <-reads, wire.NotActive, "")
		}
		old.mustCheckpoint() // rolls with an uncommitted entry
		elected(t, nodes).add("b", 1)

		isolated.Store(0)
		time.Sleep(5 * time.Second)
		for _, n := range nodes {
			wantWords(t, n.stop(), []string{"genesis", "a0", "b0"})
		}
		again, err := open(t, old.dir.disk, old.members[old.self-1].Name)
		must(t, err)
		again.run()
		synctest.Wait()
		wantWords(t, again.stop(), []string{"genesis", "a0", "b0"})
	})
}
