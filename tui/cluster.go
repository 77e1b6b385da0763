package tui

import (
	"context"
	"io"
	"iter"
	"time"

	"dfsctl/fsck"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Cluster is all that the screens may ask or do. It is the library's calls, which the commands make too.
type Cluster interface {
	Status(context.Context) (wire.ClusterStatus, error)
	Events(ctx context.Context, after wire.EventID) ([]wire.Event, error)

	AllNodes(context.Context) ([]wire.NodeStatus, error)
	NodeNamed(context.Context, wire.NodeName) (wire.NodeStatus, error)
	CheckStop(context.Context, ...wire.NodeName) ([]string, error)
	Decommission(context.Context, ...wire.NodeName) error
	Recommission(context.Context, ...wire.NodeName) error
	StartMaintenance(context.Context, time.Duration, ...wire.NodeName) error
	PlanForget(ctx context.Context, name wire.NodeName, dir string) (fsck.Forgetting, error)
	Forget(context.Context, fsck.Forgetting) error
	PlanAdoption(ctx context.Context, name wire.NodeName, dirs ...string) (client.Adoption, error)
	Adopt(ctx context.Context, plan client.Adoption, report func(dir string, err error)) error
	Volumes(context.Context, wire.NodeStatus) (wire.VolumeList, error)
	DrainVolume(context.Context, wire.NodeStatus, wire.DrainVolumeRequest) error

	Lstat(ctx context.Context, path string) (wire.FileStatus, error)
	Resolve(ctx context.Context, path string) (string, error)
	StatACL(ctx context.Context, path string) (wire.FileStatus, wire.ACL, error)
	Xattrs(ctx context.Context, path string) (wire.Xattrs, error)
	ListPage(context.Context, wire.ListRequest) (client.Listing, error)
	Summarize(ctx context.Context, path string) (wire.Summary, error)
	Storage(ctx context.Context, path string) (wire.StorageReply, error)
	Head(ctx context.Context, path string, limit int64) ([]byte, error)
	SetAttributes(ctx context.Context, path string, attributes wire.Attributes) error
	Delete(ctx context.Context, path string, options client.DeleteOptions) (wire.TrashID, error)
	Policy(context.Context) (wire.Policy, wire.TxID, error)
	LeasePages(context.Context) iter.Seq2[[]wire.LeaseStatus, error]
	RecoverLease(ctx context.Context, path string) (wire.RecoverLeaseReply, error)

	Load(ctx context.Context, window time.Duration) (Load, error)
	Caps(context.Context) (wire.Caps, error)
	SetCap(context.Context, wire.SetCapRequest) (wire.Cap, error)

	SpaceUse(context.Context) (wire.SpaceUse, error)
	Guards(context.Context) iter.Seq2[wire.GuardedDirectory, error]
	SetGuard(context.Context, wire.SetGuardRequest) error
	Snapshots(ctx context.Context, path string) iter.Seq2[wire.Snapshot, error]
	SizedSnapshots(ctx context.Context, path string) iter.Seq2[wire.Snapshot, error]
	TrashAround(ctx context.Context, path string) ([]wire.TrashItem, error)
	PlanRestore(context.Context, client.RestorePath) (client.RestorePlan, error)
	PreviewRestore(context.Context, client.RestorePlan, func(client.Restored)) error
	Restore(context.Context, client.RestorePlan, func(client.Restored)) error

	Check(context.Context, fsck.Options, func(*fsck.File) error) (fsck.Report, error)
	Dispose(context.Context, *fsck.File, fsck.Disposal) (fsck.Outcome, error)
	SetRepairPaused(ctx context.Context, paused bool) error

	Balancer(context.Context) (wire.BalancerStatus, error)
	PlanBalancer(context.Context, wire.BalancerGoal) (wire.BalancerPlan, error)
	StartBalancer(context.Context, wire.BalancerGoal) (status wire.BalancerStatus, joined bool, err error)
	SteerBalancer(context.Context, wire.BalancerState) (wire.BalancerStatus, error)
	SetBalancerBandwidth(ctx context.Context, perSecond int64) error

	Members(context.Context) (client.Group, error)
	Failover(context.Context, wire.FailoverRequest) (from, to wire.NodeName, err error)
	EnterSafeMode(context.Context) ([]wire.SafeModeReason, error)
	LeaveSafeMode(ctx context.Context, agreed []wire.SafeModeReason) (remaining []wire.SafeModeReason, err error)
}

// live is a real cluster.
type live struct{ *client.Client }

func (l live) Head(ctx context.Context, path string, limit int64) ([]byte, error) {
	file, err := l.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, limit))
}

func (l live) Check(ctx context.Context, options fsck.Options, visit func(*fsck.File) error) (fsck.Report, error) {
	return fsck.Check(ctx, l.Client, options, visit)
}

func (l live) Dispose(ctx context.Context, file *fsck.File, disposal fsck.Disposal) (fsck.Outcome, error) {
	return fsck.Dispose(ctx, l.Client, file, disposal)
}

func (l live) PlanForget(ctx context.Context, name wire.NodeName, dir string) (fsck.Forgetting, error) {
	return fsck.PlanForget(ctx, l.Client, name, dir, nil)
}

func (l live) Forget(ctx context.Context, plan fsck.Forgetting) error {
	return fsck.Forget(ctx, l.Client, plan)
}

func (l live) Load(ctx context.Context, window time.Duration) (Load, error) {
	sample, err := l.Top(ctx, window)
	if err != nil {
		return Load{}, err
	}
	load := Load{Rows: map[client.LoadGrouping][]client.LoadRow{}, Caps: sample.Caps, Unseen: sample.Unseen}
	for _, by := range client.LoadGroupings() {
		load.Rows[by] = sample.Rows(by)
	}
	return load, nil
}

func (l live) TrashAround(ctx context.Context, path string) ([]wire.TrashItem, error) {
	tree, err := l.TrashTree(ctx)
	if err != nil {
		return nil, err
	}
	return tree.Around(ctx, path)
}

func (l live) PlanRestore(ctx context.Context, wanted client.RestorePath) (client.RestorePlan, error) {
	tree, err := l.TrashTree(ctx)
	if err != nil {
		return client.RestorePlan{}, err
	}
	return tree.PlanRestore(ctx, wanted)
}
