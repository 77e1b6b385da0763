package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// probeTimeout is how long a node that a pipeline has blamed gets to show that it is alive.
const probeTimeout = time.Second

// replicaSet is the DataNodes that a block is being written to. It opens their pipelines.
type replicaSet struct {
	lease    *lease
	client   *Client
	capacity int64
	// block has the stamp of the latest pipeline that opened, and the acknowledged length.
	block wire.Block
	from  *idRange // nil unless the ID has yet to be committed
	// holders were in that pipeline. members are those that are in the next.
	holders, members []wire.Node
	// minCopies and slow are as the NameNode has last said.
	minCopies int
	slow      []wire.NodeName
	// retried nodes have had their second chance. forwarders may have spoiled what they passed on.
	retried, forwarders []wire.NodeName
	// laggedAt is when a member was first left behind, if one was.
	laggedAt time.Time
	// recovery is nil unless something has failed since the last acknowledgement.
	recovery *retrier
}

func (r *replicaSet) advance(length int64) { r.block.Length, r.recovery = length, nil }

func (r *replicaSet) settleID() {
	if r.from != nil {
		r.from.settle(1)
		r.from = nil
	}
}

// connect opens a pipeline that stands at the acknowledged length, or gives up.
func (r *replicaSet) connect() (*rpc.Pipeline, error) {
	for {
		if r.recovery != nil {
			if err := r.recovery.wait(r.lease.ctx, tooFewCopies); err != nil {
				return nil, err
			}
		}
		prepare := r.prepareReopening
		if r.block.Length == 0 {
			prepare = r.prepareFresh
		}
		stamp, token, err := prepare()
		if err != nil {
			return nil, err
		}
		if pipeline, err := r.open(stamp, token); pipeline != nil || err != nil {
			return pipeline, err
		}
	}
}

// adopt opens a pipeline on the holders of a committed block. It returns none if too few answer.
func (r *replicaSet) adopt() (*rpc.Pipeline, error) {
	for {
		reply, err := r.restamp()
		if err != nil {
			return nil, err
		}
		if r.recovery == nil {
			r.members = without(reply.Holders, r.client.suspects.list()...)
		}
		if len(r.members) < reply.MinCopies || r.recovery != nil && r.recovery.expired() {
			return nil, nil
		}
		if pipeline, err := r.open(reply.Stamp, reply.Token); pipeline != nil || err != nil {
			return pipeline, err
		}
	}
}

// open tries the members once. Without a pipeline or an error, it has replaced the failed ones for another try.
func (r *replicaSet) open(stamp wire.Stamp, token wire.Token) (*rpc.Pipeline, error) {
	request := wire.PipelineRequest{Block: r.block.ID, Stamp: stamp, Token: token, Size: r.capacity}
	if r.block.Length > 0 {
		request.Reopen = new(r.block)
	}
	asked := time.Now()
	watch := r.watchLag()
	defer watch.stop()
	watch.await(true)
	pipeline, err := r.client.pool.OpenPipeline(watch.ctx, r.members, request)
	if err != nil {
		watch.stop()
		return nil, r.replaceFailed(watch.explain(err), asked)
	}
	r.block.Stamp, r.holders = stamp, r.members
	return pipeline, nil
}

// prepareFresh takes a new ID and new members, which is all the recovery that an empty block needs.
func (r *replicaSet) prepareFresh() (wire.Stamp, wire.Token, error) {
	ctx, s := r.lease.ctx, r.lease.session
	r.settleID()
	blocks, from, err := s.takeIDs(ctx, 1)
	if err != nil {
		return 0, nil, err
	}
	r.block.ID, r.from = blocks.First, from
	retry := r.recovery
	if retry == nil {
		retry = new(r.client.newRetrier())
	}
	reply, err := s.allocate(ctx, retry, r.lease.hint, wire.AllocateRequest{Blocks: blocks, Size: r.capacity})
	r.members, r.minCopies, r.slow = demote(reply.Targets, r.forwarders), reply.MinCopies, reply.Slow
	return wire.FirstStamp, reply.Token, err
}

// prepareReopening takes a new stamp, and brings in more members if too few are left.
func (r *replicaSet) prepareReopening() (wire.Stamp, wire.Token, error) {
	reply, err := r.restamp()
	if len(r.members) == 0 {
		// They may be restarting, and nobody else has the bytes. From those that are full, other nodes copy them.
		r.members = without(r.holders, r.recovery.full()...)
	}
	for err == nil && len(r.members) < reply.MinCopies {
		if err = r.addMembers(reply.Token); err == nil && len(r.members) < reply.MinCopies {
			err = r.recovery.wait(r.lease.ctx, tooFewCopies)
		}
	}
	return reply.Stamp, reply.Token, err
}

func (r *replicaSet) restamp() (wire.RestampReply, error) {
	reply, err := change(r.lease.ctx, r.lease.session, wire.Restamp, &wire.RestampRequest{File: r.lease.file.ID, Block: r.block.ID}, invisible)
	r.minCopies, r.slow = reply.MinCopies, reply.Slow
	return reply, err
}

// addMembers has more nodes copy the acknowledged bytes. Those that manage it become members.
func (r *replicaSet) addMembers(token wire.Token) error {
	ctx := r.lease.ctx
	reply, err := r.lease.session.allocate(ctx, r.recovery, r.lease.hint, wire.AllocateRequest{
		Blocks: wire.BlockRange{First: r.block.ID, Count: 1}, Size: r.capacity, Have: wire.Names(r.members), File: r.lease.file.ID,
	})
	if err != nil {
		return err
	}
	sources := slices.Concat(r.members, without(r.holders, wire.Names(r.members)...))
	recruits := r.recovery.askAll(ctx, ctx, reply.Targets, func(target wire.Node, conn *rpc.Conn) error {
		_, err := callPatiently(ctx, conn, r.client.attemptTimeout, wire.CopyReplica, &wire.CopyReplicaRequest{
			BlockRequest: wire.BlockRequest{Block: r.block, Token: token}, Sources: without(sources, target.Name),
		})
		return err
	})
	r.members = demote(slices.Concat(r.members, recruits), r.forwarders)
	return nil
}

// replaceFailed chooses the members with which to go on after err, which came of something asked at the time
// asked. It returns an error if there is no going on.
func (r *replicaSet) replaceFailed(err error, asked time.Time) error {
	broken, ok := errors.AsType[*rpc.PipelineError](err)
	switch {
	case r.lease.ctx.Err() != nil:
		return interrupted(r.lease.ctx)
	case !ok:
		return err
	case r.recovery == nil:
		r.recovery = new(r.client.newRetrier())
	}
	i := slices.IndexFunc(r.members, func(node wire.Node) bool { return node.Name == broken.Node })
	if i < 0 {
		r.recovery.note(wire.Node{}, broken)
		return nil
	}
	failed := r.members[i]
	r.members = broken.Survivors(r.members)
	if broken.Suspect != "" && !slices.Contains(r.forwarders, broken.Suspect) {
		r.forwarders = append(r.forwarders, broken.Suspect)
	}
	switch {
	case errors.Is(broken.Err, errLagging):
		r.recovery.leaveBehind(failed, asked)
		r.laggedAt = cmp.Or(r.laggedAt, time.Now())
	case r.deservesSecondChance(failed, broken.Err):
		// In first place no other node stands between us, so a second failure is its own.
		r.retried, r.members = append(r.retried, failed.Name), slices.Insert(r.members, 0, failed)
	default:
		r.recovery.blame(failed, broken.Err, asked)
	}
	return nil
}

// deservesSecondChance reports whether the fault may have been in the link to node rather than in node.
func (r *replicaSet) deservesSecondChance(node wire.Node, err error) bool {
	kind := wire.KindOf(err)
	if kind != wire.Corrupt && kind != wire.NoAnswer && kind != wire.Unavailable || slices.Contains(r.retried, node.Name) {
		return false
	}
	ctx, cancel := context.WithTimeout(r.lease.ctx, probeTimeout)
	defer cancel()
	conn, err := r.client.pool.Conn(ctx, node.Endpoint())
	return err == nil && ping(ctx, conn, probeTimeout) == nil
}
