// Package namenode is the NameNode role. It serves calls, and wires the namespace, the journal,
// the replica map and placement together.
package namenode

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/node/metrics"
	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// Config is what one NameNode needs to run.
type Config struct {
	Dir  string
	Disk disk.FS
	// Reserve is the free space below which the node enters safe mode. 0 is a tenth of the disk, at most 256 MiB.
	Reserve int64
	// MemoryLimit is the heap near which new files are refused. 0 is GOMEMLIMIT, or else a share of the machine's memory.
	MemoryLimit int64
	// TopologyScript, if set, is a program that prints the rack of the host that it is given. It serves DataNodes that state no rack.
	TopologyScript string
	// Credentials give the node its name.
	Credentials *wire.Credentials
	Listener    net.Listener
	// Advertise is the address at which others reach Listener. Without it, that is where the log says.
	Advertise string
	// NameNodes are asked to let the node join if Dir is blank. That needs Advertise.
	NameNodes []string
	// FenceCommand, if set, is run by /bin/sh after taking over from an active that does not answer.
	// It finds that one in DFSCTL_FENCE_NAME and DFSCTL_FENCE_ADDRESS.
	FenceCommand string
	// Dial is nil for TCP.
	Dial wire.DialFunc
	// Calendar tells the date and time of day. It is nil for the host's clock, by which all waits are measured.
	Calendar func() time.Time
	Log      *slog.Logger
	// Metrics may be nil.
	Metrics *metrics.Set
	// Ready, if set, is called once the node answers calls.
	Ready func()
}

// Format makes a new cluster's first NameNode directory, at the newest level. It never overwrites one.
func Format(fs disk.FS, dir string, name wire.NodeName, address string, policy wire.Policy) (wire.ClusterID, error) {
	return FormatAt(wire.NewestLevel, fs, dir, name, address, policy)
}

// FormatAt is Format for a cluster that is as an earlier release would have left it.
func FormatAt(level wire.Level, fs disk.FS, dir string, name wire.NodeName, address string, policy wire.Policy) (wire.ClusterID, error) {
	if err := policy.Check(); err != nil {
		return "", err
	}
	cluster := wire.ClusterID("CID-" + rand.Text()[:16])
	image := namespace.New(level, policy, wire.NewTokenKey(1), wire.TimeOf(time.Now())).Image()
	return cluster, journal.Format(fs, dir, cluster, wire.Member{Name: name, Address: address}, image)
}

// editLog is the journal, with the namespace as its state machine.
type editLog = journal.Journal[namespace.Outcome]

// nameNode makes the parts and runs them. No part refers to it: each is given just the others that it needs.
type nameNode struct {
	config  Config
	self    *wire.Identity
	name    wire.NodeName
	pool    *rpc.Pool
	clock   *clock
	events  *eventLog
	audit   *auditor
	usage   *usage
	journal *editLog

	namespace  *namespaceStore
	replicas   *replicaManager
	leadership *leadership

	safeMode    *safeMode
	memory      *memoryMonitor
	racks       *rackResolver
	foreign     *foreignNodes
	builds      *buildRegistry
	revocations *revocationRecords
	signer      *tokenSigner
	forecaster  *forecaster
	prober      *prober
	standby     *standbyReads
}

func newNameNode(config Config) *nameNode {
	self := &config.Credentials.Identity
	n := &nameNode{
		config: config, self: self, name: wire.NodeName(self.Name), pool: rpc.NewPool(config.Credentials, config.Dial),
		clock: &clock{calendar: config.Calendar}, events: newEventLog(config.Log), audit: newAuditor(config.Disk, config.Dir),
		namespace: new(namespaceStore), foreign: &foreignNodes{lastSeen: map[wire.NodeName]time.Time{}},
	}
	n.usage = &usage{namespace: n.namespace}
	n.pool.Pace = handshakePace()
	n.builds = &buildRegistry{clock: n.clock, byName: map[wire.NodeName]*heardBuild{}}
	n.revocations = &revocationRecords{
		credentials: config.Credentials, log: config.Log, returned: map[wire.Mark]*returnedRecord{}, held: map[wire.NodeName]wire.Mark{},
	}
	n.replicas = &replicaManager{namespace: n.namespace, clock: n.clock, events: n.events}
	n.safeMode = &safeMode{name: n.name, namespace: n.namespace, replicas: n.replicas, events: n.events}
	n.memory = &memoryMonitor{name: n.name, namespace: n.namespace, safeMode: n.safeMode, events: n.events}
	n.racks = &rackResolver{script: config.TopologyScript, namespace: n.namespace, replicas: n.replicas, events: n.events}
	n.forecaster = &forecaster{replicas: n.replicas, clock: n.clock}
	n.signer = &tokenSigner{self: self, credentials: config.Credentials, clock: n.clock}
	return n
}

// openJournal loads the namespace.
func (n *nameNode) openJournal(member journal.Config) (err error) {
	m := &machine{caps: &n.usage.caps, namespace: n.namespace, replicas: n.replicas, credentials: n.config.Credentials}
	if n.journal, err = journal.Open(member, m); err != nil {
		return err
	}
	m.journal = n.journal
	n.events.alone = n.journal.Alone
	n.namespace.read(m.applySettings)
	n.journal.SetUnfit(stillStarting)
	n.leadership = &leadership{name: n.name, journal: n.journal}
	n.prober = &prober{
		name: n.name, credentials: n.config.Credentials, pool: n.pool, journal: n.journal, replicas: n.replicas, clock: n.clock, byName: map[wire.NodeName]vitals{},
	}
	n.standby = &standbyReads{journal: n.journal, pool: rpc.NewPool(n.config.Credentials, n.config.Dial), replicas: n.replicas, wanted: make(chan struct{}, 1)}
	n.journal.Describe, n.journal.AdmitBackup = n.leadership.describeCopy, n.safeMode.admitBackup
	return nil
}

// newServer returns a server with a handler for every call.
func (n *nameNode) newServer() *rpc.Server {
	server := rpc.NewServer(n.config.Credentials, n.config.Log)
	server.Audit, server.Meter, server.NodeConnects = n.audit.add, n.config.Metrics.Meter, n.builds.connect
	rt := &router{server: server, leadership: n.leadership, namespace: n.namespace, replicas: n.replicas, memory: n.memory, usage: n.usage, standby: n.standby}
	allocations := new(recentAllocations)
	status := &statusService{
		name: n.name, credentials: n.config.Credentials, journal: n.journal, replicas: n.replicas, leadership: n.leadership,
		safeMode: n.safeMode, memory: n.memory, racks: n.racks, foreign: n.foreign, builds: n.builds, audit: n.audit, clock: n.clock, forecaster: n.forecaster,
	}
	rpc.Handle(server, wire.SearchAudit, n.audit.search)
	n.config.Metrics.WatchAudit(n.audit.forMetrics)
	n.config.Metrics.WatchCluster(status.forMetrics)
	for _, service := range []interface{ serve(*router) }{
		status,
		&readService{namespace: n.namespace, replicas: n.replicas, signer: n.signer, clock: n.clock},
		&changeService{namespace: n.namespace, walks: &rt.walks},
		&writerService{allocations: allocations, journal: n.journal, namespace: n.namespace, replicas: n.replicas, safeMode: n.safeMode, signer: n.signer, clock: n.clock},
		&checkService{namespace: n.namespace, replicas: n.replicas, safeMode: n.safeMode, signer: n.signer, clock: n.clock},
		&operatorService{builds: n.builds, namespace: n.namespace, replicas: n.replicas, events: n.events, clock: n.clock},
		&balancerService{namespace: n.namespace, replicas: n.replicas},
		&drainService{namespace: n.namespace, replicas: n.replicas, clock: n.clock},
		&memberService{name: n.name, journal: n.journal, safeMode: n.safeMode},
		&upgradeService{journal: n.journal, namespace: n.namespace, replicas: n.replicas, builds: n.builds, clock: n.clock},
		&loadService{usage: n.usage, allocations: allocations, namespace: n.namespace, replicas: n.replicas, clock: n.clock},
		&tokenService{namespace: n.namespace, leadership: n.leadership},
		groupService{},
		n.standby,
		n.eventSharer(),
		&authorityService{credentials: n.config.Credentials, journal: n.journal, namespace: n.namespace, replicas: n.replicas, builds: n.builds, clock: n.clock},
		&revocationService{credentials: n.config.Credentials, journal: n.journal},
		&dataNodeService{
			name: n.name, journal: n.journal, replicas: n.replicas, leadership: n.leadership, safeMode: n.safeMode,
			racks: n.racks, foreign: n.foreign, builds: n.builds, revocations: n.revocations, events: n.events, clock: n.clock,
		},
	} {
		service.serve(rt)
	}
	return server
}

func (n *nameNode) eventSharer() *eventSharer {
	return &eventSharer{name: n.name, journal: n.journal, pool: n.pool, events: n.events}
}

// loops are what every NameNode runs, active or not.
func (n *nameNode) loops() []func(context.Context) {
	monitor := &replicaMonitor{replicas: n.replicas, leadership: n.leadership, clock: n.clock, events: n.events}
	fitness := &fitnessMonitor{name: n.name, journal: n.journal, replicas: n.replicas, leadership: n.leadership, safeMode: n.safeMode, clock: n.clock, events: n.events}
	return []func(context.Context){
		func(ctx context.Context) { n.leadership.follow(ctx, n.lead) },
		monitor.watchDataNodes,
		monitor.sweepBlocks,
		(&pinger{prober: n.prober, replicas: n.replicas, clock: n.clock}).run,
		func(ctx context.Context) { n.safeMode.watchDisk(ctx, n.config.Disk, n.config.Dir, n.config.Reserve) },
		func(ctx context.Context) { n.memory.watch(ctx, n.config.MemoryLimit) },
		fitness.watch,
		n.forecaster.watch,
		n.standby.run,
		n.eventSharer().run,
	}
}

// Run runs a NameNode until ctx ends, when it returns nil, or until it cannot go on.
func Run(ctx context.Context, config Config) error {
	defer config.Listener.Close()
	if role := config.Credentials.Identity.Role; role != wire.RoleNameNode {
		return wire.Invalid.Errorf("the credentials are a %s's, not a namenode's", role)
	}
	n := newNameNode(config)
	defer n.pool.Close()
	member := journal.Config{
		Disk: config.Disk, Dir: config.Dir, Credentials: config.Credentials, Address: config.Advertise, NameNodes: config.NameNodes,
		Dial: config.Dial, Log: config.Log, Notify: n.events.notify, Synced: config.Metrics.SyncTimer(),
	}
	err := journal.Join(ctx, member)
	if err != nil || ctx.Err() != nil {
		return err
	}
	if err := n.openJournal(member); err != nil {
		return err
	}
	config.Metrics.WatchMember(n.journal)
	config.Metrics.WatchCaps(&n.usage.caps)
	eventFile := loadEvents(config.Disk, config.Dir, n.events)
	server := n.newServer()

	// The server outlasts the journal, which needs it to hand over.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { defer stopServing(); return n.runJournal(ctx) })
	auditing, stopAuditing := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { defer stopAuditing(); return server.Serve(serving, config.Listener) })
	group.Go(func() error { n.audit.run(auditing); return nil })
	group.Go(func() error { eventFile.keep(auditing); return nil })
	for _, loop := range n.loops() {
		group.Go(func() error { loop(ctx); return nil })
	}
	config.Log.Info("namenode started", "cluster", n.journal.Cluster(), "address", config.Listener.Addr())
	if config.Ready != nil {
		config.Ready()
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if reason := n.safeMode.journalFailure.Load(); reason != nil {
		return wire.Failed.Errorf("%s", reason.Message)
	}
	return nil
}

// runJournal keeps a lone active up when its journal fails: nobody can commit what it lacks, so it
// can go on serving reads. In a larger group it ends, and another takes over.
func (n *nameNode) runJournal(ctx context.Context) error {
	err := n.journal.Run(ctx)
	if err == nil || !n.leadership.served.Load() || !n.journal.Alone() || journal.LeftBehind(err) {
		return err
	}
	n.safeMode.journalFailure.Store(&wire.SafeModeReason{
		Code: wire.SafeModeError, Message: "the journal has failed: " + err.Error(),
		Next: "Mend the disk under " + n.config.Dir + ", then restart the NameNode.",
	})
	n.events.record(wire.SeverityCrit, wire.CodeJournalFailed, "", "the journal has failed, so the namespace is read-only: %v", err)
	a := n.newActive(n.journal.Status().Term)
	a.history = n.safeMode.history.Load() // what is unconfirmed stays so
	n.leadership.current.Store(a)
	<-ctx.Done()
	return nil
}
