package library

import (
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestACallIDThatIsUsedAgainForAnotherCallGetsNothing(t *testing.T) {
	_, u := start(t, cluster.Options{})
	u.put("/other", random(kib))
	session, err := client.Query(u.ctx, u.Client.Client, wire.OpenSession, &wire.OpenSessionRequest{})
	check(t, err)
	id := func(seq uint64) wire.CallID { return wire.CallID{Session: session.Session, Seq: seq} }
	restamp := func(seq uint64, file wire.FileID, block wire.BlockID) error {
		_, err := client.Query(u.ctx, u.Client.Client, wire.Restamp, &wire.RestampRequest{CallID: id(seq), File: file, Block: block})
		return err
	}
	reserved, err := client.Query(u.ctx, u.Client.Client, wire.Reserve, &wire.ReserveRequest{CallID: id(1), Count: 1})
	check(t, err)
	file, err := client.Query(u.ctx, u.Client.Client, wire.Create, &wire.CreateRequest{CallID: id(2), Path: "/mine", Kind: wire.CreateUpload})
	check(t, err)
	check(t, restamp(3, file.ID, reserved.First))
	check(t, restamp(3, file.ID, reserved.First))

	wantError(t, restamp(3, file.ID, u.blocks("/other")[0].Block.ID), wire.Invalid, "another call")
	wantError(t, restamp(2, file.ID, 0), wire.Invalid, "another call")
	wantError(t, restamp(1, file.ID, reserved.First), wire.Invalid, "another call")
	_, err = client.Query(u.ctx, u.Client.Client, wire.Append, &wire.AppendRequest{CallID: id(1), Path: "/other"})
	wantError(t, err, wire.Invalid, "another call")
}

// Until a DataNode has spoken, the metadata may be an old copy in which committed blocks are only reserved.
func TestReservedBlocksDoNotBecomeGarbageBeforeADataNodeHasReported(t *testing.T) {
	c, u := start(t, cluster.Options{Policy: func(p *wire.Policy) { p.LeaseSoft, p.LeaseHard = time.Second, time.Second }})
	open := func() wire.SessionID {
		reply, err := client.Query(u.ctx, u.Client.Client, wire.OpenSession, &wire.OpenSessionRequest{})
		check(t, err)
		return reply.Session
	}
	expired := func(id wire.SessionID) bool {
		_, err := client.Query(u.ctx, u.Client.Client, wire.Allocate, &wire.AllocateRequest{Session: id, Replication: 1})
		return wire.KindOf(err) == wire.SessionExpired
	}
	for _, node := range c.DataNodes {
		node.Stop()
	}
	holder := open()
	_, err := client.Query(u.ctx, u.Client.Client, wire.Reserve, &wire.ReserveRequest{CallID: wire.CallID{Session: holder, Seq: 1}, Count: 1})
	check(t, err)
	c.NameNode.Restart()
	_, err = u.LeaveSafeMode(u.ctx, []wire.SafeModeReason{awaitSafeMode(c, wire.SafeModeUnconfirmed)})
	check(t, err)
	c.Await("start-up to end", func() bool { return len(c.Status().SafeMode) == 0 })
	later := open()
	c.Await("a later session to expire", func() bool { return expired(later) })
	if expired(holder) {
		t.Fatal("the session's blocks were given up on the NameNode's word alone")
	}
	c.DataNodes[0].Start()
	c.Await("the session to expire", func() bool { return expired(holder) })
}
