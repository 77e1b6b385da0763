package datanode

import (
	"context"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

func (n *node) putReplica(ctx context.Context, call *rpc.Call, request *wire.PutReplicaRequest) (none wire.Empty, err error) {
	grant, err := n.settings.grant(ctx, request.Token, call.Identity)
	if err != nil {
		return none, err
	}
	if err := grant.AllowsWrite(request.Block, wire.FirstStamp, time.Now()); err != nil {
		return none, err
	}
	if len(call.Payload) > wire.MaxPackedBlock {
		return none, wire.Invalid.Errorf("a block of %d bytes needs a pipeline; the limit without one is %d", len(call.Payload), wire.MaxPackedBlock)
	}
	if err := request.Checksums.Verify(0, call.Payload); err != nil {
		return none, err
	}
	size := int64(len(call.Payload))
	share := size / int64(min(max(request.Copies, 1), wire.MaxReplication))
	if err := n.settings.caps.AdmitBytes(ctx, call, grant.User, share); err != nil {
		return none, err
	}
	n.written.Add(size)
	stopwatch := n.meter.Start()
	err = n.intake.admit(func() error { return n.store.Put(request.Block, call.Payload, request.Checksums) })
	n.count(stopwatch, wire.Source{User: grant.User, Host: call.HostText, Block: grant.Blocks.First, Batch: true}, wire.Work{Written: share, Stored: size})
	return none, err
}

func checkLength(block wire.Block) error {
	if block.Length < 0 || block.Length > wire.MaxBlockSize {
		return wire.Invalid.Errorf("%v cannot be %d bytes long", block.ID, block.Length)
	}
	return nil
}

// admitRead returns the caller's grant if it allows reading the block.
func (n *node) admitRead(ctx context.Context, call *rpc.Call, request *wire.BlockRequest) (wire.Grant, error) {
	grant, err := n.settings.grant(ctx, request.Token, call.Identity)
	if err != nil {
		return grant, err
	}
	if err := checkLength(request.Block); err != nil {
		return grant, err
	}
	return grant, grant.AllowsRead(request.Block, time.Now())
}

func (n *node) readBlock(ctx context.Context, call *rpc.Call, request *wire.ReadBlockRequest) (reply wire.ReadBlockReply, err error) {
	grant, err := n.admitRead(ctx, call, &request.BlockRequest)
	if err != nil {
		return reply, err
	}
	block, offset, length := request.Block, request.Offset, int64(request.Length)
	if offset < 0 || offset%wire.ChunkSize != 0 || length < 0 || length > wire.MaxPacketBytes || offset > block.Length-length {
		return reply, wire.Invalid.Errorf("cannot read %d bytes at %d of the %d of %v: a read starts at a multiple of %d, and takes at most %d",
			length, offset, block.Length, block.ID, wire.ChunkSize, wire.MaxPacketBytes)
	}
	if call.Identity.Role != wire.RoleDataNode {
		if err := n.settings.caps.AdmitBytes(ctx, call, grant.User, length); err != nil {
			return reply, err
		}
	}
	if err := call.MakeRoom(request.Length); err != nil {
		return reply, err
	}
	stopwatch := n.meter.Start()
	call.ReplyPayload = wire.NewBuffer(request.Length)
	room := make(wire.Checksums, 0, wire.ChunksIn(offset, length)*wire.ChecksumSize)
	reply.Checksums, err = n.store.Read(block, offset, call.ReplyPayload.B, room)
	if err == nil && call.Identity.Role == wire.RoleDataNode {
		// A client reports damage to the NameNode. A copying DataNode cannot, so it is found here.
		if err = reply.Checksums.Verify(offset, call.ReplyPayload.B); err != nil {
			n.suspect(block.ID)
		}
	} else if err == nil {
		n.read.Add(length)
		n.count(stopwatch, wire.Source{User: grant.User, Host: call.HostText, Block: block.ID}, wire.Work{Read: length})
	}
	return reply, err
}

func (n *node) blockChecksum(ctx context.Context, call *rpc.Call, request *wire.BlockRequest) (reply wire.BlockChecksumReply, err error) {
	if _, err := n.admitRead(ctx, call, request); err != nil {
		return reply, err
	}
	sums, err := n.store.Checksums(request.Block)
	if err != nil {
		return reply, err
	}
	return wire.BlockChecksumReply{CRC: sums.Whole(request.Block.Length)}, nil
}

func (n *node) openDirect(ctx context.Context, call *rpc.Call, request *wire.BlockRequest) (reply wire.OpenDirectReply, err error) {
	grant, err := n.admitRead(ctx, call, request)
	if err != nil || n.direct == nil || n.settings.caps.BoundsBytes(grant.User) { // nothing could pace a descriptor
		return reply, err
	}
	stopwatch := n.meter.Start()
	file, sums, err := n.store.OpenDirect(request.Block)
	if err != nil || file == nil {
		return reply, err
	}
	call.ReplyPayload = wire.BufferOf(sums)
	n.count(stopwatch, wire.Source{User: grant.User, Host: call.HostText, Block: request.Block.ID}, wire.Work{})
	if call.Build.Level < wire.Level2 { // it will report no reads
		n.countDirect(grant.User, call, wire.DirectRead{Block: request.Block.ID, Bytes: request.Block.Length})
	}
	return n.direct.Offer(file), nil
}

// maxSuspects bounds the replicas that wait to be verified. The scanner finds any that do not fit.
const maxSuspects = 256

// suspect has a replica verified in the background.
func (n *node) suspect(id wire.BlockID) {
	select {
	case n.suspects <- id:
	default:
	}
}

func believedHealthy(replica wire.Replica) bool {
	return replica.State == wire.ReplicaFinished || replica.State == wire.ReplicaWriting
}

func (n *node) verifySuspects(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case id := <-n.suspects:
			if replica := n.store.Lookup(id); believedHealthy(replica) {
				_, _ = n.verify(ctx, replica.Block) // the store reports what it finds
			}
		}
	}
}
