package tui

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"dfsctl/fsck"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	gib = int64(1) << 30
	tib = int64(1) << 40
)

// fake is a cluster whose answers a test sets. It records the changes asked of it, and makes none.
type fake struct {
	sync.Mutex
	status    wire.ClusterStatus
	nodes     []wire.NodeStatus
	group     client.Group
	balancer  wire.BalancerStatus
	events    []wire.Event
	dirs      map[string][]wire.FileStatus
	findings  []*fsck.File
	content   string
	load      map[client.LoadGrouping][]client.LoadRow
	caps      wire.Caps
	unseen    []client.UnseenNode
	trash     []wire.TrashItem
	snapshots []wire.Snapshot
	guards    []wire.GuardedDirectory
	leases    []wire.LeaseStatus
	rules     []wire.DirectoryRule

	// down fails what needs an active NameNode, and refusal every change.
	down, refusal error
	// busy makes the running totals rise.
	busy bool
	// slowSizes makes Summarize wait until it is cancelled. sizing counts those that do.
	slowSizes bool
	sizing    int
	// slowVerify makes a reread wait, after its findings, until it is cancelled.
	slowVerify bool
	// sampling counts the samples of load that are being taken.
	sampling int
	// private is a directory that may not be sized, and checkTime how long it takes to check every file.
	private   string
	checkTime time.Duration
	changes   []string
}

func emptyCluster() *fake {
	return &fake{
		status:   wire.ClusterStatus{Active: "nn1", Health: wire.SeverityOK, Directories: 1, Level: wire.Level2},
		group:    client.Group{member("nn1", wire.MemberActive, 3)},
		balancer: wire.BalancerStatus{Bandwidth: 128 << 20},
		dirs:     map[string][]wire.FileStatus{"/": nil},
	}
}

func ago(d time.Duration) wire.Time { return wire.TimeOf(time.Now().Add(-d)) }

func member(name wire.NodeName, state wire.MemberState, applied wire.TxID) client.MemberReport {
	return client.MemberReport{MemberStatus: wire.MemberStatus{
		Member: wire.Member{Name: name, Role: wire.RoleNameNode, Address: string(name) + ":8020", Voter: true},
		State:  state, Term: 4, Leader: "nn1", Applied: applied, CheckpointTime: ago(23 * time.Minute),
		Build: wire.Build{Release: "0.2.0-dev", Level: wire.Level2},
	}}
}

func healthyCluster(nodes int) *fake {
	f := emptyCluster()
	f.busy = true
	for i := 1; i <= nodes; i++ {
		used := 4*tib + int64(i*37%16)*100*gib
		half := wire.VolumeStatus{Dir: "/disk1", State: wire.VolumeOK, Capacity: 4 * tib, Used: used / 2, Available: 4*tib - used/2, Latency: 4}
		other := half
		other.Dir = "/disk2"
		node := wire.NodeStatus{
			Node:  wire.Node{Name: wire.NodeName(fmt.Sprint("dn", i)), Rack: fmt.Sprint("/r", i%4+1), Address: fmt.Sprintf("192.0.2.%d:9866", i%250)},
			State: wire.NodeLive, Reported: true, Silent: time.Second, Blocks: used >> 27, Load: i % 3, Release: "0.2.0-dev",
			Space:   wire.Space{Capacity: 8 * tib, Used: used, Available: 8*tib - used},
			Volumes: []wire.VolumeStatus{half, other}, Heartbeats: slices.Repeat([]bool{true}, wire.HeartbeatsKept),
			Throughput: wire.Traffic{Read: int64(i*29%200) << 20, Written: int64(i*7%90) << 20}, Latency: wire.Latency(1+i%7) / 4,
		}
		f.nodes, f.status.Space = append(f.nodes, node), f.status.Space.Plus(node.Space)
	}
	f.status.Nodes.Live, f.status.Files, f.status.Blocks.Total = nodes, 412_000, 636_000
	f.group = client.Group{member("nn1", wire.MemberActive, 90_210), member("nn2", wire.MemberStandby, 90_210), member("nn3", wire.MemberStandby, 90_208)}
	f.dirs["/"] = []wire.FileStatus{entry(2, "data", 0), entry(3, "logs", 0), entry(4, "notes.txt", 2000)}
	f.dirs["/data"] = []wire.FileStatus{entry(5, "a.parquet", 300*gib), entry(6, "b.parquet", 900*gib)}
	f.dirs["/logs"] = []wire.FileStatus{entry(7, "web.log", 400*gib)}
	f.load = busyUsers()
	f.furnish()
	f.event(5*time.Hour, wire.SeverityOK, "NAMENODE_ACTIVE", "nn1 is active, in term 4", "")
	f.event(2*time.Hour, wire.SeverityOK, "POLICY_CHANGED", "trash_period went from 24h to 72h", "ann")
	return f
}

func degradedCluster() *fake {
	f := healthyCluster(48)
	dead, late, draining := &f.nodes[16], &f.nodes[30], &f.nodes[7]
	dead.State, dead.Silent, dead.Heartbeats = wire.NodeDead, 14*time.Minute, make([]bool, wire.HeartbeatsKept)
	late.State, late.Silent, late.Heartbeats = wire.NodeLate, 42*time.Second, append([]bool{true, true}, make([]bool, 14)...)
	draining.Service, draining.Drain = wire.Decommissioning, &wire.Drain{Blocks: 1200, Bytes: 150 * gib}
	f.nodes[2].Heartbeats[7], f.nodes[4].Volumes[1] = false, wire.VolumeStatus{Dir: "/disk2", State: wire.VolumeFailed, Reason: "input/output error"}
	f.nodes[47].Space = wire.Space{Capacity: 8 * tib, Used: tib, Available: 7 * tib}
	f.status.Nodes, f.status.Health = wire.NodeCounts{Live: 46, Late: 1, Dead: 1}, wire.SeverityCrit
	f.status.Blocks.UnderReplicated, f.status.Blocks.Corrupt = 31_200, 1
	f.status.SafeMode = []wire.SafeModeReason{{Code: wire.SafeModeOperator, Message: "ann turned it on", Next: "Run `dfsctl safemode leave`."}}
	f.status.Problems = []wire.Problem{
		{Code: "BLOCKS_CORRUPT", Severity: wire.SeverityCrit, Message: "1 block has only damaged replicas, so parts of some files cannot be read.", Next: "`dfsctl fsck /` names the files."},
		{Code: "NODE_DEAD", Severity: wire.SeverityWarn, Message: "1 DataNode is dead: dn17 (14m0s).", Next: "Restart it."},
		{Code: "UNDER_REPLICATED", Severity: wire.SeverityWarn, Message: "31,200 blocks have too few copies.", Next: "Repair is under way."},
	}
	f.group[2] = client.MemberReport{
		MemberStatus: wire.MemberStatus{Member: f.group[2].Member, State: wire.MemberUnreachable}, Err: wire.Unavailable.Errorf("connection refused"),
	}
	f.balancer.BalancerRun = wire.BalancerRun{State: wire.BalancerRunning, Goal: wire.BalancerGoal{Threshold: 5}, Moved: tib, Reason: "the NameNode is in safe mode"}
	f.balancer.Left = 3 * tib
	f.findings = []*fsck.File{
		finding("/data/a.parquet", f.dirs["/data"][0], wire.FaultUnder, fsck.Repairing, wire.ReplicaStatus{Node: dead.Node, State: wire.NodeDead, Verdict: wire.VerdictGood}),
		finding("/logs/web.log", f.dirs["/logs"][0], wire.FaultCorrupt, fsck.Lost, wire.ReplicaStatus{Node: f.nodes[0].Node, State: wire.NodeLive, Verdict: wire.VerdictCorrupt}),
	}
	f.caps, f.unseen = wire.Caps{{User: "eve", Calls: 200}}, []client.UnseenNode{{Name: "dn31", Err: wire.Unavailable.Errorf("it does not answer")}}
	f.dirs["/data"][1].Open = true
	f.leases = []wire.LeaseStatus{{Path: "/data/b.parquet", Size: 900 * gib, User: "bob", Host: "192.0.2.8", Since: ago(time.Hour), Silent: 40 * time.Second}}
	f.event(4*time.Minute, wire.SeverityWarn, "NODE_DEAD", "dn17 is dead: silent for 10m30s", "")
	f.event(12*time.Second, wire.SeverityWarn, "NODE_LATE", "dn31 is late: silent for 30s", "")
	return f
}

// entry is a directory if it has no size.
func entry(id wire.FileID, name string, size int64) wire.FileStatus {
	return wire.FileStatus{ID: id, Name: name, Dir: size == 0, Size: size, Replication: 3, Owner: "ann", Group: "dev", Mode: 0o644, ModTime: ago(time.Hour)}
}

func finding(name string, status wire.FileStatus, fault wire.Fault, outlook fsck.Outlook, holder wire.ReplicaStatus) *fsck.File {
	blocks := []wire.CheckedBlock{{Block: wire.Block{ID: 1073741825, Length: 128 << 20}, Fault: fault, Replicas: []wire.ReplicaStatus{holder}}}
	return &fsck.File{
		CheckedFile: wire.CheckedFile{Path: name, Status: status, Blocks: blocks},
		Findings:    []fsck.Finding{{Fault: fault, Outlook: outlook, Blocks: blocks, Holders: blocks[0].Replicas, Next: "Put the file again."}},
	}
}

func (f *fake) event(age time.Duration, severity wire.Severity, code wire.Code, message, user string) {
	f.events = append(f.events, wire.Event{ID: wire.EventID(len(f.events) + 1), Time: ago(age), Severity: severity, Code: code, Message: message, User: user})
}

func answer[T any](f *fake, get func() T) (T, error) {
	f.Lock()
	defer f.Unlock()
	return get(), f.down
}

func (f *fake) change(words ...any) error {
	f.Lock()
	defer f.Unlock()
	f.changes = append(f.changes, strings.TrimSpace(fmt.Sprintln(words...)))
	return f.refusal
}

func (f *fake) Status(context.Context) (wire.ClusterStatus, error) {
	return answer(f, func() wire.ClusterStatus {
		if s := &f.status; f.busy {
			wave := 3 + time.Now().Unix()%7
			s.Traffic.Read, s.Traffic.Written, s.Calls = s.Traffic.Read+wave*gib/3, s.Traffic.Written+wave*wave*gib/90, s.Calls+wave*400
			s.Blocks.UnderReplicated = max(s.Blocks.UnderReplicated-80, 0)
		}
		return f.status
	})
}

func (f *fake) Events(_ context.Context, after wire.EventID) ([]wire.Event, error) {
	return answer(f, func() []wire.Event { return slices.Clone(f.events[after:]) })
}

func (f *fake) AllNodes(context.Context) ([]wire.NodeStatus, error) {
	return answer(f, func() []wire.NodeStatus { return slices.Clone(f.nodes) })
}

func (f *fake) Members(context.Context) (client.Group, error) {
	group, err := answer(f, func() client.Group { return slices.Clone(f.group) })
	if len(group) > 0 {
		err = nil
	}
	return group, err
}

func (f *fake) Balancer(context.Context) (wire.BalancerStatus, error) {
	return answer(f, func() wire.BalancerStatus { return f.balancer })
}

func (f *fake) PlanBalancer(context.Context, wire.BalancerGoal) (wire.BalancerPlan, error) {
	return wire.BalancerPlan{Moves: 8192, Bytes: tib, Nodes: []wire.PlannedNode{{Name: "dn3", Capacity: 8 * tib, After: 5 * tib}}}, nil
}

func (f *fake) Policy(context.Context) (wire.Policy, wire.TxID, error) {
	return wire.DefaultPolicy(), 1, nil
}

func (f *fake) CheckStop(context.Context, ...wire.NodeName) ([]string, error) { return nil, nil }

func (f *fake) Head(context.Context, string, int64) ([]byte, error) {
	return answer(f, func() []byte { return []byte(f.content) })
}

func (f *fake) Lstat(_ context.Context, name string) (wire.FileStatus, error) {
	f.Lock()
	defer f.Unlock()
	for _, e := range f.dirs[path.Dir(name)] {
		if e.Name == path.Base(name) {
			return e, nil
		}
	}
	return wire.FileStatus{}, wire.NotFound.At(name)
}

func (f *fake) ListPage(_ context.Context, request wire.ListRequest) (client.Listing, error) {
	return answer(f, func() (page client.Listing) {
		all := f.dirs[request.Path]
		rest := slices.DeleteFunc(slices.Clone(all), func(e wire.FileStatus) bool { return e.Name <= request.After })
		page.Status.Children, page.More, page.Entries = int64(len(all)), len(rest) > request.Limit, rest[:min(len(rest), request.Limit)]
		return page
	})
}

func (f *fake) Summarize(ctx context.Context, name string) (tree wire.Summary, err error) {
	f.Lock()
	defer f.Unlock()
	if f.slowSizes {
		f.sizing++
		f.Unlock()
		<-ctx.Done()
		f.Lock()
		f.sizing--
	}
	for dir, entries := range f.dirs {
		for _, e := range entries {
			if !e.Dir && strings.HasPrefix(wire.JoinPath(dir, e.Name), name) {
				tree.Files, tree.Bytes, tree.Stored = tree.Files+1, tree.Bytes+e.Size, tree.Stored+e.Stored()
			}
		}
	}
	if f.addHeld(&tree, name); name == f.private {
		return wire.Summary{}, wire.Denied
	}
	return tree, ctx.Err()
}

func (f *fake) Check(ctx context.Context, options fsck.Options, visit func(*fsck.File) error) (report fsck.Report, err error) {
	tree, _ := f.Summarize(ctx, options.Path)
	report.Files, report.Bytes = tree.Files, tree.Bytes
	files, err := answer(f, func() []*fsck.File { return f.findings })
	for _, file := range files {
		if err != nil || !strings.HasPrefix(file.Path, options.Path) {
			continue
		}
		if file.Damaged() {
			report.DamagedFiles++
		} else {
			report.Repairable++
		}
		err = visit(file)
	}
	if slow, _ := answer(f, func() bool { return f.slowVerify }); slow && options.Verify {
		<-ctx.Done()
	}
	return report, err
}

func (f *fake) Decommission(_ context.Context, names ...wire.NodeName) error {
	return f.change("decommission", names)
}

func (f *fake) Recommission(_ context.Context, names ...wire.NodeName) error {
	return f.change("recommission", names)
}

func (f *fake) StartMaintenance(_ context.Context, period time.Duration, names ...wire.NodeName) error {
	return f.change("maintenance", period, names)
}

func (f *fake) SetAttributes(_ context.Context, name string, attributes wire.Attributes) error {
	return f.change("setrep", attributes.Replication, name)
}

func (f *fake) Delete(_ context.Context, name string, options client.DeleteOptions) (wire.TrashID, error) {
	return 1, f.change("delete", name, fmt.Sprintf("%+v", options))
}

func (f *fake) Dispose(_ context.Context, file *fsck.File, disposal fsck.Disposal) (fsck.Outcome, error) {
	return fsck.Outcome{}, f.change("dispose", file.Path, fmt.Sprintf("%+v", disposal))
}

func (f *fake) StartBalancer(_ context.Context, goal wire.BalancerGoal) (wire.BalancerStatus, bool, error) {
	return wire.BalancerStatus{}, false, f.change("balance", goal.Threshold)
}

func (f *fake) SteerBalancer(_ context.Context, state wire.BalancerState) (status wire.BalancerStatus, err error) {
	status.State = state
	return status, f.change("balancer", state)
}

func (f *fake) SetBalancerBandwidth(_ context.Context, perSecond int64) error {
	return f.change("bandwidth", perSecond)
}

func (f *fake) Failover(_ context.Context, request wire.FailoverRequest) (from, to wire.NodeName, err error) {
	return request.From, request.To, f.change("failover to", request.To, "from", request.From)
}

func (f *fake) NodeNamed(ctx context.Context, name wire.NodeName) (wire.NodeStatus, error) {
	nodes, err := f.AllNodes(ctx)
	if i := slices.IndexFunc(nodes, func(n wire.NodeStatus) bool { return n.Name == name }); i >= 0 {
		return nodes[i], err
	}
	return wire.NodeStatus{}, cmp.Or(err, wire.NoSuchNode(name))
}

func (f *fake) EnterSafeMode(ctx context.Context) ([]wire.SafeModeReason, error) {
	return f.setSafeMode(ctx, true, false)
}

func (f *fake) LeaveSafeMode(ctx context.Context, agreed []wire.SafeModeReason) ([]wire.SafeModeReason, error) {
	return f.setSafeMode(ctx, false, len(client.NeedForce(agreed)) > 0)
}

func (f *fake) setSafeMode(ctx context.Context, on, force bool) ([]wire.SafeModeReason, error) {
	if err := f.change("safemode on", on, "force", force); err != nil {
		return nil, err
	}
	status, err := f.Status(ctx)
	if err != nil {
		return nil, &client.UnconfirmedError{Err: err}
	}
	return status.SafeMode, nil
}

func (f *fake) SetRepairPaused(_ context.Context, paused bool) error {
	return f.change("repair paused", paused)
}
