package scale

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/node/table"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

const (
	// blockLength is that of every block. No bytes are stored.
	blockLength = 4096
	capacity    = 1 << 50
)

// dataNode speaks the real protocol over its own connection, and keeps only the IDs of its replicas.
type dataNode struct {
	wire.Node
	credentials *wire.Credentials
	listener    net.Listener
	stop        context.CancelFunc
	// reported is set while the NameNode has our full report. Clearing it has the node register again.
	reported atomic.Bool
	wake     chan struct{}

	mu      sync.Mutex
	cluster wire.ClusterID
	held    table.Table
	changed []wire.Replica
}

func replicaOf(id wire.BlockID, state wire.ReplicaState) wire.Replica {
	return wire.Replica{Block: wire.Block{ID: id, Stamp: wire.FirstStamp, Length: blockLength}, State: state}
}

func (d *dataNode) set(id wire.BlockID, state wire.ReplicaState) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if key := table.AppendNumber(nil, id); state == wire.ReplicaGone {
		d.held.Delete(key)
	} else {
		d.held.Put(key, nil)
	}
	d.changed = append(d.changed, replicaOf(id, state))
	d.heartbeatNow()
}

func (d *dataNode) heartbeatNow() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (d *dataNode) serve(ctx context.Context, dir string) error {
	server := rpc.NewServer(d.credentials, slog.New(slog.DiscardHandler))
	rpc.Handle(server, wire.CopyReplica, func(_ context.Context, _ *rpc.Call, r *wire.CopyReplicaRequest) (wire.Empty, error) {
		d.set(r.Block.ID, wire.ReplicaFinished)
		return wire.Empty{}, nil
	})
	rpc.Handle(server, wire.CheckReplicas, func(_ context.Context, _ *rpc.Call, r *wire.CheckReplicasRequest) (reply wire.CheckReplicasReply, _ error) {
		for _, block := range r.Blocks {
			reply.Results = append(reply.Results, wire.CheckedReplica{Replica: replicaOf(block.ID, wire.ReplicaFinished)})
		}
		return reply, nil
	})
	rpc.Handle(server, wire.DeleteReplicas, func(_ context.Context, _ *rpc.Call, r *wire.DeleteReplicasRequest) (wire.Empty, error) {
		for _, replica := range r.Replicas {
			d.set(replica.ID, wire.ReplicaGone)
		}
		return wire.Empty{}, nil
	})
	// A NameNode repeats these every second until they succeed.
	rpc.Handle(server, wire.GetMark, func(context.Context, *rpc.Call, *wire.Empty) (wire.GetMarkReply, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		return wire.GetMarkReply{Cluster: d.cluster}, nil
	})
	rpc.Handle(server, wire.KeepMark, discard[wire.KeepMarkRequest, wire.Empty])
	rpc.Handle(server, wire.KeepRevocations, discard[wire.KeepRevocationsRequest, wire.Empty])
	keepMetadata(server, dir)
	return server.Serve(ctx, d.listener)
}

func discard[Request, Reply any](context.Context, *rpc.Call, *Request) (nothing Reply, _ error) {
	return nothing, nil
}

// report keeps a registration going until ctx ends.
func (d *dataNode) report(ctx context.Context, nameNode string) {
	ownHost := net.Dialer{LocalAddr: &net.TCPAddr{IP: d.listener.Addr().(*net.TCPAddr).IP}}
	pool := rpc.NewPool(d.credentials, func(ctx context.Context, address string) (net.Conn, error) {
		return ownHost.DialContext(ctx, "tcp", address)
	})
	defer pool.Close()
	for ctx.Err() == nil {
		conn, err := pool.Conn(ctx, wire.Endpoint{Address: nameNode, Role: wire.RoleNameNode})
		if err == nil {
			err = d.register(ctx, conn)
		}
		if d.reported.Store(false); !errors.Is(err, errAgain) {
			wait.Sleep(ctx, rand.N(wire.DefaultPolicy().Heartbeat))
		}
	}
}

var errAgain = errors.New("asked to register again")

func (d *dataNode) register(ctx context.Context, conn *rpc.Conn) error {
	cluster, err := rpc.Invoke(ctx, conn, wire.Introduce, &wire.Empty{})
	if err != nil {
		return err
	}
	d.mu.Lock()
	d.cluster = cluster.Cluster
	d.mu.Unlock()
	accepted, err := rpc.Invoke(ctx, conn, wire.Register, &wire.RegisterRequest{Cluster: cluster.Cluster, Address: d.Address, Rack: d.Rack})
	if err != nil {
		return err
	}
	beat := wire.HeartbeatRequest{Registration: accepted.Registration, Settings: accepted.Settings.Version}
	beat.Volumes = []wire.VolumeStatus{{Dir: "/simulated", State: wire.VolumeOK, Capacity: capacity, Available: capacity}}
	send := func(replicas []wire.Replica) error {
		beat.Seq++
		reply, _, err := rpc.Exchange(ctx, conn, wire.Heartbeat, &beat, wire.EncodeReport(replicas))
		if reply.Settings != nil {
			beat.Settings = reply.Settings.Version
		}
		return err
	}
	for from := wire.BlockID(0); !beat.Complete; {
		page := d.page(from)
		if beat.Complete = len(page) < wire.MaxReportPage; !beat.Complete {
			from = page[len(page)-1].ID + 1
		}
		if err := send(page); err != nil {
			return err
		}
	}
	d.reported.Store(true)
	// The first pause is random, so that nodes that registered together do not beat together.
	for interval := rand.N(accepted.Settings.Policy.Heartbeat); d.reported.Load(); interval = accepted.Settings.Policy.Heartbeat {
		select {
		case <-conn.Broken():
		case <-time.After(interval):
		case <-d.wake:
			wait.Sleep(ctx, 50*time.Millisecond)
		}
		if err := send(d.takeChanged()); err != nil {
			return err
		}
	}
	return errAgain
}

func (d *dataNode) page(from wire.BlockID) (page []wire.Replica) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for key := range d.held.From(table.AppendNumber(nil, from)) {
		id, _ := table.CutNumber[wire.BlockID](key)
		if page = append(page, replicaOf(id, wire.ReplicaFinished)); len(page) == wire.MaxReportPage {
			break
		}
	}
	return page
}

func (d *dataNode) takeChanged() []wire.Replica {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := min(len(d.changed), wire.MaxReportPage)
	taken := d.changed[:n:n]
	if d.changed = d.changed[n:]; len(d.changed) > 0 {
		d.heartbeatNow()
	}
	return taken
}
