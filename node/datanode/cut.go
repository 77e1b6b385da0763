package datanode

import (
	"context"
	"slices"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/erasure"
	"dfsctl/wire/rpc"
)

// rebuildPatience is how long a rebuild for a reader waits for a fragment before it asks for another too.
const rebuildPatience = 250 * time.Millisecond

// readCut serves the reader of a block whose fragments hold more than that reader may see.
func (n *node) readCut(ctx context.Context, call *rpc.Call, request *wire.ReadCutRequest) (reply wire.ReadBlockReply, err error) {
	grant, err := n.admitRead(ctx, call, &request.BlockRequest)
	if err != nil {
		return reply, err
	}
	// The coding comes from this node's disk. A false one could pass the bytes that were cut off for others.
	coding, err := n.codingOf(request.Fragment)
	if err != nil {
		return reply, err
	}
	if coding.Block.ID != request.Block.ID {
		return reply, wire.NotFound.Errorf("%v is no fragment of %v", request.Fragment, request.Block.ID)
	}
	if err := checkCutRequest(coding, request); err != nil {
		return reply, err
	}
	if err := n.settings.caps.AdmitBytes(ctx, call, grant.User, int64(request.Length)); err != nil {
		return reply, err
	}
	stopwatch := n.meter.Start()
	if call.ReplyPayload, err = n.readShard(ctx, call, coding, request); err != nil {
		return reply, err
	}
	data := call.ReplyPayload.B
	start, _ := erasure.InBlock(coding, request.Index, request.Offset, request.Length)
	clear(data[min(max(request.Block.Length-start, 0), int64(len(data))):])
	n.read.Add(int64(len(data)))
	n.count(stopwatch, wire.Source{User: grant.User, Host: call.HostText, Block: request.Block.ID}, wire.Work{Read: int64(len(data))})
	return wire.ReadBlockReply{Checksums: wire.Checksums(nil).Append(request.Offset, data)}, nil
}

func checkCutRequest(c wire.Coding, request *wire.ReadCutRequest) error {
	offset, length := request.Offset, int64(request.Length)
	if request.Index < 0 || request.Index >= c.Code.Data || offset < 0 || length <= 0 || (offset|length)%wire.ChunkSize != 0 ||
		length > wire.MaxPacketBytes || offset > c.ShardLength()-length {
		return wire.Invalid.Errorf("cannot read %d bytes at %d of shard %d of %v: a read takes whole chunks of a data shard, and at most %d bytes",
			length, offset, request.Index, c.Block.ID, wire.MaxPacketBytes)
	}
	return checkIndexes(c.Code, request.Fragments)
}

// readShard reads the range from this node's fragment if that has it, and otherwise rebuilds it.
func (n *node) readShard(ctx context.Context, call *rpc.Call, c wire.Coding, request *wire.ReadCutRequest) (*wire.Buffer, error) {
	index := request.Index
	if own := c.Fragment(index); own.ID == request.Fragment {
		if err := call.MakeRoom(request.Length); err != nil {
			return nil, err
		}
		p, err := n.readOwn(own, request.Offset, int64(request.Length))
		return p.data, err
	}
	if err := call.MakeRoom(request.Length * c.Code.Data); err != nil {
		return nil, err
	}
	grant := c.ReadGrant()
	grant.User, grant.Serial, grant.Expires = string(n.name), n.config.Credentials.Current().Serial, wire.TimeOf(time.Now().Add(time.Hour))
	from := n.fragmentsOf(&wire.CodedBlock{Coding: c, Fragments: request.Fragments, Token: n.settings.current.Load().Keys.Sign(grant)})
	if at := slices.Index(from.order, index); at >= 0 { // the reader has given up on that one
		from.order = append(slices.Delete(from.order, at, at+1), index)
	}
	stripe, err := erasure.Fragments{
		Coding: c, Order: from.order, Patience: rebuildPatience,
		Read: func(ctx context.Context, index int, offset int64, length int) (*wire.Buffer, error) {
			p, err := from.byIndex[index].fetch(ctx, offset, int64(length))
			return p.data, err
		},
		Wrong: func(index int) {
			n.log.Warn("a fragment has other bytes than were coded; run `dfsctl fsck --verify`", "block", c.Block.ID, "index", index)
		},
	}.Rebuild(ctx, request.Offset, request.Length, index, index+1)
	if err != nil {
		if holders := from.byIndex[index]; holders != nil { // they refuse the reader even if only their descriptor is damaged
			if p, again := holders.fetch(ctx, request.Offset, int64(request.Length)); again == nil {
				return p.data, nil
			}
		}
		return nil, err
	}
	defer stripe.Release()
	return stripe.Take(index), nil
}
