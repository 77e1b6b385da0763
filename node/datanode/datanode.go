// Package datanode is the role that stores replicas: it serves pipelines and reads, reports to the
// NameNodes and carries out their orders.
package datanode

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"dfsctl/node/blockstore"
	"dfsctl/node/disk"
	"dfsctl/node/load"
	"dfsctl/node/metacopy"
	"dfsctl/node/metrics"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// Config is what a DataNode runs with.
type Config struct {
	Volumes []string
	// ListedVolumes, if set, returns those that the node's settings name by now.
	ListedVolumes func() ([]string, error)
	// VolumeCapacity bounds each volume's bytes. 0 means the size of its disk.
	VolumeCapacity int64
	// VolumeReserve is how much of each disk is left free. A negative value means the default.
	VolumeReserve int64
	// PackBytes is the size at which a pack is full. 0 means the default.
	PackBytes int64
	// ReportPage is the most replicas in one report. 0 means wire.MaxReportPage.
	ReportPage int
	// Adopt formats blank folders although the cluster knows the node.
	Adopt bool
	// SettingsFlag ends a command that a message suggests, as in " --config dn1/node.toml". It may be empty.
	SettingsFlag string
	Tier         wire.Tier
	Rack         string
	NameNodes    []string
	// Advertise is the address at which others reach Listener.
	Advertise string
	// Credentials also give the node its name.
	Credentials *wire.Credentials
	// Listener is closed when Run returns.
	Listener net.Listener
	Disk     disk.FS
	// Dial is nil for TCP.
	Dial wire.DialFunc
	Log  *slog.Logger
	// Metrics may be nil.
	Metrics *metrics.Set
	// Loaded, if set, is called once the volumes are open, which needs no NameNode.
	Loaded func()
	// Ready, if set, is called once, when a NameNode has taken the full report.
	Ready func()
}

// node is a running DataNode.
type node struct {
	config    Config
	name      wire.NodeName
	log       *slog.Logger
	pool      *rpc.Pool
	direct    *rpc.DirectServer // nil if this host has no Unix sockets for us
	nameNodes *nameNodes
	settings  *settings

	// These three are set before the first settings, for which every call waits.
	cluster wire.ClusterID
	store   *blockstore.Store
	fence   *fence
	// metadata is set after those three. Calls that wait for no settings look at it first.
	metadata atomic.Pointer[metacopy.Holder]

	// read and written are the bytes moved for clients.
	read, written atomic.Int64
	meter         load.Meter
	bandwidth     bandwidthSource
	hops          hops

	load       atomic.Int64
	suspects   chan wire.BlockID
	checkSlots *semaphore.Weighted
	intake     intake
	pipelines  sync.Map // wire.BlockID to the *upstream of its latest pipeline
	repairs    *copyThrottle
	moves      *copyThrottle // the balancer's may be slow, so repairs do not queue behind them
	recoveries *copyThrottle // a writer waits for these, so they do not queue behind repairs
	volumeWork volumeWork
	joined     atomic.Bool
	// encodingMemory keeps repairs from queuing behind the coding of blocks, which shares their bandwidth.
	encodingMemory *semaphore.Weighted
}

// Run is the DataNode. It returns nil after ctx has ended and the node has stopped cleanly.
func Run(ctx context.Context, config Config) (err error) {
	defer config.Listener.Close()
	if len(config.Volumes) == 0 || len(config.NameNodes) == 0 {
		return wire.Invalid.Errorf("a DataNode needs at least one volume and the address of a NameNode")
	}
	n := newNode(config)
	defer n.pool.Close()
	defer func() {
		if n.store != nil {
			err = errors.Join(err, n.store.Close())
		}
	}()
	if err := n.openVolumes(); err != nil {
		return err
	}
	if _, tcp := config.Listener.Addr().(*net.TCPAddr); tcp { // only then can a reader tell that it is on this host
		if n.direct, err = rpc.ListenDirect(); err != nil {
			n.log.Warn("readers on this host will have to use TCP", "error", err)
		} else {
			defer n.direct.Close()
		}
	}
	if config.Loaded != nil {
		config.Loaded()
	}

	tasks, running := errgroup.WithContext(ctx)
	tasks.Go(func() error { return n.newServer().Serve(running, config.Listener) })
	tasks.Go(func() error { return n.work(running) })
	err = tasks.Wait()
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

func newNode(config Config) *node {
	n := &node{
		config:     config,
		name:       wire.NodeName(config.Credentials.Identity.Name),
		log:        config.Log,
		pool:       rpc.NewPool(config.Credentials, config.Dial),
		settings:   newSettings(),
		hops:       hops{to: map[wire.NodeName]*hop{}},
		suspects:   make(chan wire.BlockID, maxSuspects),
		checkSlots: semaphore.NewWeighted(int64(checksPerVolume * len(config.Volumes))),
		volumeWork: volumeWork{wake: make(chan struct{}, 1)},
		recoveries: newCopyThrottle(func() int64 { return 0 }),

		encodingMemory: semaphore.NewWeighted(copyMemory),
	}
	n.repairs = newCopyThrottle(func() int64 { return n.settings.policy().RepairBandwidth })
	n.moves = newCopyThrottle(func() int64 { return n.settings.policy().BalancerBandwidth })
	n.nameNodes = newNameNodes(n)
	n.settings.caps.Draw = n.bandwidth.draw
	return n
}

func (n *node) newServer() *rpc.Server {
	server := rpc.NewServer(n.config.Credentials, n.log)
	server.Meter = n.config.Metrics.Meter
	server.Streams = n.servePipelines
	server.PlainBlocks = func() bool { return n.settings.policy().BlockTransfer == wire.TransferPlain }
	rpc.Handle(server, wire.PutReplica, n.putReplica)
	rpc.Handle(server, wire.PipelineState, n.pipelineState)
	rpc.Handle(server, wire.ReadBlock, n.readBlock)
	rpc.Handle(server, wire.ReadCut, n.readCut)
	rpc.Handle(server, wire.BlockChecksum, n.blockChecksum)
	rpc.Handle(server, wire.OpenDirect, n.openDirect)
	rpc.Handle(server, wire.CopyReplica, n.copyReplica)
	rpc.Handle(server, wire.EncodeBlock, n.encodeBlock)
	rpc.Handle(server, wire.Reconstruct, n.reconstruct)
	rpc.Handle(server, wire.DescribeFragments, n.describeFragments)
	rpc.Handle(server, wire.CheckReplicas, n.checkReplicas)
	rpc.Handle(server, wire.DeleteReplicas, n.deleteReplicas)
	rpc.Handle(server, wire.KeepRevocations, n.keepRevocations)
	n.serveVolumes(server)
	n.serveMetadataCopy(server)
	n.serveLoad(server)
	n.serveMarks(server)
	return server
}

// work joins the cluster, and then does all that nobody calls for.
func (n *node) work(ctx context.Context) error {
	if err := n.completeVolumes(ctx); err != nil {
		return err
	}
	scanner := newScanner(n.store, n.settings, n.log)
	n.config.Metrics.WatchCaps(&n.settings.caps)
	n.config.Metrics.WatchDataNode(func() metrics.DataNode {
		return metrics.DataNode{
			Volumes: n.store.Volumes(), Traffic: wire.Traffic{Read: n.read.Load(), Written: n.written.Load()}, Transfers: n.load.Load(), Hops: n.hops.list(),
			ScannedReplicas: scanner.verified.Load(), ScannedBytes: scanner.verifiedBytes.Load(), ScannedDamaged: scanner.damaged.Load(),
			EvenedBytes: cmp.Or(n.volumeWork.report(), &wire.VolumeMoves{}).Bytes,
		}
	})

	var chores sync.WaitGroup
	defer chores.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	chores.Go(func() { n.fence.keepStored(ctx, n.log) })
	chores.Go(func() { scanner.run(ctx) })
	chores.Go(func() { n.sweep(ctx) })
	chores.Go(func() { n.hops.run(ctx) })
	chores.Go(func() { n.verifySuspects(ctx) })
	chores.Go(func() { n.followLevel(ctx) })
	chores.Go(func() { n.followSettings(ctx) })
	chores.Go(func() { n.moveBetweenVolumes(ctx) })
	chores.Go(func() { n.verifyMetadataCopy(ctx) })
	chores.Go(func() { n.dropRetiredCopies(ctx) })
	return n.report(ctx)
}

// changed has every NameNode told of the block's replica.
func (n *node) changed(id wire.BlockID) {
	for _, r := range n.nameNodes.reporters() {
		r.changes.add(id)
	}
}
