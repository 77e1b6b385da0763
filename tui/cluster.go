package tui

import (
	"context"
	"io"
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

	Lstat(ctx context.Context, path string) (wire.FileStatus, error)
	Resolve(ctx context.Context, path string) (string, error)
	StatACL(ctx context.Context, path string) (wire.FileStatus, wire.ACL, error)
	Xattrs(ctx context.Context, path string) (wire.Xattrs, error)
	ListPage(context.Context, wire.ListRequest) (client.Listing, error)
	Summarize(ctx context.Context, path string) (wire.Summary, error)
	Head(ctx context.Context, path string, limit int64) ([]byte, error)
	SetAttributes(ctx context.Context, path string, attributes wire.Attributes) error
	Delete(ctx context.Context, path string, options client.DeleteOptions) (wire.TrashID, error)
	Policy(context.Context) (wire.Policy, wire.TxID, error)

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
