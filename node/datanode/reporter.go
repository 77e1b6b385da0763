package datanode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

const (
	nameNodeTimeout = 10 * time.Second
	// introduceTimeout is shorter, because the NameNodes are asked in turn.
	introduceTimeout = 2 * time.Second
	// batchDelay lets changes accumulate before they are reported.
	batchDelay = 50 * time.Millisecond
	// followUpDelay is when one more heartbeat follows a report. By then the blocks reported are
	// committed, so that the mark in its reply covers them.
	followUpDelay = 250 * time.Millisecond
	minRetryDelay = 20 * time.Millisecond
)

var errOtherCluster = wire.Incompatible.Errorf("nothing was changed. If that NameNode was formatted by mistake, " +
	"put its old directory back or, if that is gone, use `dfsctl meta restore --from-datanodes`; " +
	"otherwise correct the NameNode's address or the volumes in the configuration")

// reporter keeps one NameNode informed. It never waits on a disk.
type reporter struct {
	node     *node
	endpoint wire.Endpoint
	changes  *changes

	conn         *rpc.Conn
	failingSince time.Time
	lastFailure  wire.Kind
	settings     *wire.NodeSettings // as this NameNode has them
	registration *registration      // nil until the NameNode has accepted one
}

// registration is the progress of one registration.
type registration struct {
	id       wire.Registration
	seq      uint64
	next     wire.BlockID // where the full report goes on
	complete bool
}

func newReporter(n *node, address string) *reporter {
	return &reporter{node: n, endpoint: wire.Endpoint{Address: address, Role: wire.RoleNameNode}, changes: newChanges()}
}

// run ends with ctx, or when it finds the node misconfigured or in the wrong cluster.
func (r *reporter) run(ctx context.Context) error {
	defer r.node.nameNodes.release(r)
	for ctx.Err() == nil {
		_, quiet := r.node.config.Credentials.RevokedSince(0)
		pause, err := r.step(ctx)
		switch {
		case err == nil:
			r.noteSuccess()
			r.awaitNextCall(ctx, pause, quiet.Done())
			continue
		case errors.Is(err, errAlias):
			r.changes.reset()
			wait.Sleep(ctx, r.node.settings.policy().Heartbeat)
			continue
		case errors.Is(err, wire.Unregistered):
			r.registration = nil
		case errors.Is(err, wire.Invalid) && !r.node.joined.Load():
			return err
		case errors.Is(err, errOtherCluster) && len(r.node.nameNodes.reporters()) == 1:
			return err // but one stray NameNode among several must not stop the node
		}
		r.node.nameNodes.release(r)
		r.noteFailure(ctx, err)
		wait.Sleep(ctx, r.retryDelay())
	}
	return ctx.Err()
}

// step makes the next call that is due, and says how long the one after it may wait.
func (r *reporter) step(ctx context.Context) (pause time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, nameNodeTimeout)
	defer cancel()
	switch {
	case r.registration == nil || r.changes.lost():
		return 0, r.register(ctx)
	case !r.registration.complete:
		return 0, r.reportPage(ctx)
	}
	return r.reportChanges(ctx)
}

// awaitNextCall waits out pause, unless a replica changes, the connection breaks, or something is revoked, which changes the settings.
func (r *reporter) awaitNextCall(ctx context.Context, pause time.Duration, revoked <-chan struct{}) {
	if pause == 0 {
		return
	}
	select {
	case <-r.changes.added:
		wait.Sleep(ctx, min(batchDelay, pause))
	case <-r.conn.Broken():
	case <-revoked:
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

// introduce fails with errOtherCluster if the volumes are not of this NameNode's cluster.
func (r *reporter) introduce(ctx context.Context) (reply wire.IntroduceReply, err error) {
	ctx, cancel := context.WithTimeout(ctx, introduceTimeout)
	defer cancel()
	if r.conn, err = r.node.pool.Conn(ctx, r.endpoint); err != nil {
		return reply, err
	}
	if reply, err = rpc.Invoke(ctx, r.conn, wire.Introduce, &wire.Empty{}); err != nil {
		return reply, err
	}
	if err = r.checkCluster(reply.Cluster); err != nil {
		// It will refuse, but can then tell its operator that another cluster's nodes are calling.
		_, _ = rpc.Invoke(ctx, r.conn, wire.Register, r.registerRequest(r.node.store.Seen().Mark))
	}
	return reply, err
}

func (r *reporter) checkCluster(theirs wire.ClusterID) error {
	if ours := r.node.cluster; ours != "" && theirs != "" && ours != theirs {
		return fmt.Errorf("the volumes of %s belong to cluster %q, but %v serves cluster %q; %w", r.node.name, ours, r.endpoint, theirs, errOtherCluster)
	}
	return nil
}

func (r *reporter) registerRequest(seen wire.Mark) *wire.RegisterRequest {
	return &wire.RegisterRequest{Cluster: r.node.cluster, Address: r.node.config.Advertise, Rack: r.node.config.Rack, Tier: r.node.config.Tier, Seen: seen, VolumeLevel: r.node.store.Level()}
}

func (r *reporter) connect(ctx context.Context) (err error) {
	if r.conn, err = r.node.pool.Conn(ctx, r.endpoint); err != nil {
		return err
	}
	// A backup from before an upgrade, restored with the old release, must not be in charge of newer volumes.
	if build, level := r.conn.PeerBuild(), r.node.store.Level(); build.Level < level {
		r.registration = nil
		return wire.Unavailable.Errorf("%v runs dfsctl %s, which does not know the format level %d of this node's volumes; upgrade it", r.endpoint, build.Release, level)
	}
	if err = r.node.nameNodes.serve(r.conn.Peer(), r); err != nil {
		r.registration = nil
	}
	return err
}

func (r *reporter) register(ctx context.Context) (err error) {
	r.registration = nil
	if err := r.connect(ctx); err != nil {
		return err
	}
	reply, payload, err := rpc.Exchange(ctx, r.conn, wire.Register, r.registerRequest(r.node.fence.seen().Mark), r.node.store.Revocations())
	payload.Release()
	if errors.Is(err, wire.Incompatible) {
		if _, why := r.introduce(ctx); errors.Is(why, errOtherCluster) {
			return why
		}
	}
	if err != nil {
		return err
	}
	r.changes.reset()
	r.registration, r.settings = &registration{id: reply.Registration}, &reply.Settings
	if r.node.nameNodes.heeds(r, false) {
		r.offerSettings(false)
	}
	return nil
}

func (r *reporter) offerSettings(active bool) {
	r.node.settings.adopt(r.settings, active || len(r.node.nameNodes.reporters()) == 1)
}

func (r *reporter) pageSize() int { return cmp.Or(r.node.config.ReportPage, wire.MaxReportPage) }

func (r *reporter) reportPage(ctx context.Context) error {
	page := r.node.store.List(r.registration.next, r.pageSize())
	last := len(page) < r.pageSize()
	if err := r.heartbeat(ctx, page, last, false); err != nil {
		return err
	}
	if !last {
		r.registration.next = page[len(page)-1].ID + 1
		return nil
	}
	r.registration.complete = true
	r.node.log.Info("registered and reported", "namenode", r.endpoint.Address)
	if !r.node.joined.Swap(true) && r.node.config.Ready != nil {
		r.node.config.Ready()
	}
	return nil
}

// reportChanges reads each replica's state only now, so that a resent report is never an old one.
func (r *reporter) reportChanges(ctx context.Context) (pause time.Duration, err error) {
	shut, settings := r.node.intake.shut(), r.settings
	ids, more := r.changes.take(r.pageSize())
	replicas := make([]wire.Replica, len(ids))
	for i, id := range ids {
		replicas[i] = r.node.store.Lookup(id)
		replicas[i].ID = id
	}
	if err := r.heartbeat(ctx, replicas, true, shut && !more); err != nil {
		r.changes.add(ids...)
		return 0, err
	}
	switch interval := r.node.settings.policy().Heartbeat; {
	case more:
		return 0, nil
	case shut != r.node.intake.closed.Load(), settings != r.settings: // the NameNode waits to hear that we know
		return min(batchDelay, interval), nil
	case len(ids) > 0:
		return min(followUpDelay, interval), nil
	default:
		return interval, nil
	}
}

func (r *reporter) heartbeat(ctx context.Context, replicas []wire.Replica, complete, draining bool) (err error) {
	if err := r.connect(ctx); err != nil {
		return err
	}
	r.registration.seq++
	request := &wire.HeartbeatRequest{
		Registration: r.registration.id, Seq: r.registration.seq, Complete: complete, Draining: draining,
		Volumes: r.node.store.Volumes(), Load: int(r.node.load.Load()), Settings: r.settings.Version,
		Traffic: wire.Traffic{Read: r.node.read.Load(), Written: r.node.written.Load()}, Hops: r.node.hops.list(),
	}
	if r.conn.PeerBuild().Level >= wire.Level2 {
		request.Seen = new(r.node.fence.seen().Mark)
		request.VolumeMoves = r.node.volumeWork.report()
	} else {
		for i := range request.Volumes {
			request.Volumes[i].Inodes, request.Volumes[i].InodesUsed = 0, 0
		}
	}
	reply, payload, err := rpc.Exchange(ctx, r.conn, wire.Heartbeat, request, wire.EncodeReport(replicas))
	if err != nil {
		return err
	}
	payload.Release()
	if reply.Settings != nil {
		r.settings = reply.Settings
	}
	active := reply.Order != nil && r.node.fence.admit(*reply.Order) == nil
	if active {
		r.node.intake.closed.Store(reply.Draining)
		r.node.volumeWork.order(reply.EvenVolumes)
		r.node.store.SetSlow(reply.SlowVolumes)
		r.node.bandwidth.active.Store(r.conn)
	}
	if reply.Mark != nil {
		r.node.fence.advance(*reply.Mark)
	}
	if r.node.nameNodes.heeds(r, active) {
		r.offerSettings(active)
		r.node.nameNodes.adopt(reply.Roster, active)
	}
	return nil
}

// noteFailure logs the start of an outage, and any change in its cause.
func (r *reporter) noteFailure(ctx context.Context, err error) {
	if r.failingSince.IsZero() {
		r.failingSince = time.Now()
	}
	kind := wire.KindOf(err)
	if kind == wire.Unregistered {
		r.failingSince = time.Now() // it is back, so there is no reason left to hold off
	} else if kind != r.lastFailure && ctx.Err() == nil {
		r.node.log.Warn("waiting for a NameNode", "namenode", r.endpoint.Address, "error", err)
	}
	r.lastFailure = kind
}

func (r *reporter) noteSuccess() { r.failingSince, r.lastFailure = time.Time{}, "" }

// retryDelay is short while the NameNode may only be restarting, and grows to a heartbeat if it stays away.
// It is random, so that thousands of nodes do not come back as one.
func (r *reporter) retryDelay() time.Duration {
	longest := max(minRetryDelay, min(time.Since(r.failingSince)/5, r.node.settings.policy().Heartbeat))
	return longest - rand.N(longest/2)
}
