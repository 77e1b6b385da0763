// Package namenode is the NameNode role. It serves calls, and wires the namespace, the journal,
// the replica map and placement together.
package namenode

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/node/metrics"
	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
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

// Format makes a new cluster's first NameNode directory. It never overwrites one.
func Format(fs disk.FS, dir string, name wire.NodeName, address string, policy wire.Policy) (wire.ClusterID, error) {
	if err := policy.Check(); err != nil {
		return "", err
	}
	cluster := wire.ClusterID("CID-" + rand.Text()[:16])
	image := namespace.New(policy, wire.NewTokenKey(1), wire.TimeOf(time.Now())).Image()
	return cluster, journal.Format(fs, dir, cluster, wire.Member{Name: name, Address: address}, image)
}

type nameNode struct {
	config  Config
	self    *wire.Identity
	log     *slog.Logger
	journal *journal.Journal[namespace.Outcome]
	pool    *rpc.Pool
	clock   awakeClock
	events  eventLog
	audit   auditLog
	calls   atomic.Int64 // served as the active

	walks, lookups turns

	// mu guards the namespace and the replica map. Nothing holds it for long, or during I/O.
	mu         sync.RWMutex
	background sync.Mutex
	ns         *namespace.Namespace
	replicas   *replicas.Map
	// strangers are DataNodes of another cluster and when they last tried to register.
	strangers map[wire.NodeName]time.Time

	// rackFailures are the DataNodes for which the topology script last failed, and why.
	rackFailures sync.Map

	// office is set while this node is the active one.
	office atomic.Pointer[office]
	// served is set once it has been.
	served atomic.Bool
	// lowDisk is set while the directory's disk is nearly full, and broken once the journal has failed.
	lowDisk, broken atomic.Pointer[wire.SafeModeReason]
	// lowMemory is set while the heap is near its limit.
	lowMemory atomic.Pointer[memoryUse]
}

// Run runs a NameNode until ctx ends, when it returns nil, or until it cannot go on.
func Run(ctx context.Context, config Config) error {
	defer config.Listener.Close()
	if role := config.Credentials.Identity.Role; role != wire.RoleNameNode {
		return wire.Invalid.Errorf("the credentials are a %s's, not a namenode's", role)
	}
	n := &nameNode{
		config: config, self: &config.Credentials.Identity, log: config.Log,
		pool: rpc.NewPool(config.Credentials, config.Dial), strangers: map[wire.NodeName]time.Time{},
	}
	defer n.pool.Close()
	n.pool.Pace = handshakePace()
	member := journal.Config{
		Disk: config.Disk, Dir: config.Dir, Credentials: config.Credentials, Address: config.Advertise,
		Dial: config.Dial, Log: config.Log, Notify: n.notify, Synced: config.Metrics.SyncTimer(),
	}
	err := journal.Join(ctx, member, config.NameNodes)
	if err != nil || ctx.Err() != nil {
		return err
	}
	if n.journal, err = journal.Open(member, machine{n}); err != nil {
		return err
	}
	n.applyRetention()
	n.journal.SetUnfit(stillStarting)
	config.Metrics.WatchMember(n.journal)
	config.Metrics.WatchCluster(n.clusterView)

	server := rpc.NewServer(config.Credentials, config.Log)
	server.Audit, server.Meter = n.audit.add, config.Metrics.Meter
	n.serveTrust(server)
	n.serveFiles(server)
	n.serveWriters(server)
	n.serveDataNodes(server)
	n.serveOperators(server)
	n.serveChecks(server)
	n.serveMembers(server)

	// The server outlasts the journal, which needs it to hand over.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { defer stopServing(); return n.runJournal(ctx) })
	auditing, stopAuditing := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { defer stopAuditing(); return server.Serve(serving, config.Listener) })
	group.Go(func() error { n.writeAudit(auditing); return nil })
	for _, loop := range []func(context.Context){n.followLeadership, n.watchDataNodes, n.sweepBlocks, n.watchDisk, n.watchMemory, n.keepFit} {
		group.Go(func() error { loop(ctx); return nil })
	}
	n.log.Info("namenode started", "cluster", n.journal.Cluster(), "address", config.Listener.Addr())
	if config.Ready != nil {
		config.Ready()
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if reason := n.broken.Load(); reason != nil {
		return wire.Failed.Errorf("%s", reason.Message)
	}
	return nil
}

func (n *nameNode) name() wire.NodeName { return wire.NodeName(n.self.Name) }

// date is the time that goes into edits and tokens.
func (n *nameNode) date() time.Time {
	if n.config.Calendar != nil {
		return n.config.Calendar()
	}
	return time.Now()
}

func (n *nameNode) notify(severity wire.Severity, code, message string) {
	n.record(severity, code, "", "%s", message)
}

// runJournal keeps a lone active up when its journal fails: nobody can commit what it lacks, so it
// can go on serving reads. In a larger group it ends, and another takes over.
func (n *nameNode) runJournal(ctx context.Context) error {
	err := n.journal.Run(ctx)
	if err == nil || !n.served.Load() || !n.journal.Alone() || journal.LeftBehind(err) {
		return err
	}
	n.broken.Store(&wire.SafeModeReason{
		Code: wire.SafeModeError, Message: "the journal has failed: " + err.Error(),
		Next: "Mend the disk under " + n.config.Dir + ", then restart the NameNode.",
	})
	n.record(wire.SeverityCrit, "JOURNAL_FAILED", "", "the journal has failed, so the namespace is read-only: %v", err)
	n.office.Store(n.newOffice(n.journal.Status().Term))
	<-ctx.Done()
	return nil
}

// every calls step at once and then at each interval, until ctx ends.
func every(ctx context.Context, interval time.Duration, step func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		step()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// reading and writing run f under the lock.
func reading[T any](n *nameNode, f func() T) T {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return f()
}

func writing[T any](n *nameNode, f func() T) T {
	n.mu.Lock()
	defer n.mu.Unlock()
	return f()
}

func (n *nameNode) update(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

// inBackground is update for work that no client waits for. It queues apart, so that a call finds
// at most one piece of it ahead at the lock.
func (n *nameNode) inBackground(f func()) {
	n.background.Lock()
	defer n.background.Unlock()
	n.update(f)
}

func (n *nameNode) policy() wire.Policy {
	return reading(n, func() wire.Policy { return *n.ns.Policy() })
}

// freeze returns a view for a long read.
func (n *nameNode) freeze() *namespace.View {
	return writing(n, func() *namespace.View { return n.ns.Freeze() })
}
