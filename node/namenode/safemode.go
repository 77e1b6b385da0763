package namenode

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// purpose sorts changes by which reasons for safe mode stop them.
type purpose uint8

const (
	// adding is stopped by every reason.
	adding purpose = iota
	// freeing goes on when the disk is low.
	freeing
	// steering changes no file, and needs only a working journal.
	steering
)

// permit returns a SafeMode error if a reason stands against the purpose. It must run under the lock.
func (n *nameNode) permit(purpose purpose) error {
	var causes []string
	for _, reason := range n.safeModeReasons() {
		if reason.Code == wire.SafeModeError || purpose == adding || purpose == freeing && reason.Code != wire.SafeModeLowDisk {
			causes = append(causes, reason.Message)
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return wire.SafeMode.Errorf("the NameNode is in safe mode: %s; see `dfsctl safemode get`", strings.Join(causes, "; "))
}

// safeModeReasons must run under the lock.
func (n *nameNode) safeModeReasons() (reasons []wire.SafeModeReason) {
	for _, reason := range [...]*wire.SafeModeReason{n.broken.Load(), n.lowDisk.Load()} {
		if reason != nil {
			reasons = append(reasons, *reason)
		}
	}
	if evidence := n.ns.SafeMode.Rollback; evidence != nil {
		reasons = append(reasons, wire.SafeModeReason{
			Code: wire.SafeModeRollback,
			Message: fmt.Sprintf("its metadata was rolled back to an older copy: %s has seen transaction %d, which it lacks",
				evidence.Node, evidence.Seen.TxID),
			Next: "Put the newest copy of the NameNode's directory back and restart it. If there is none, " +
				"`dfsctl safemode leave` accepts this one and sets newer blocks aside; it deletes nothing.",
		})
	}
	if census, starting := n.replicas.Startup(); starting {
		reasons = append(reasons, wire.SafeModeReason{
			Code: wire.SafeModeStartup,
			Message: fmt.Sprintf("it is starting, and DataNodes have reported %s of %s blocks (%g%% are needed)",
				humanize.Comma(census.Reported), humanize.Comma(census.Total), 100*n.ns.Policy().SafeModeThreshold),
			Next: "Start the DataNodes that it waits for, and it ends by itself. If they are gone for good, " +
				"`dfsctl safemode leave` ends it; that deletes nothing.",
		})
	}
	if by := n.ns.SafeMode.OrderedBy; by != "" {
		reasons = append(reasons, wire.SafeModeReason{
			Code: wire.SafeModeOperator, Message: by + " turned it on", Next: "Run `dfsctl safemode leave`.",
		})
	}
	return reasons
}

// explainStartup names some of the nodes and paths that start-up waits for. It must run under the lock.
func (q *request) explainStartup(reason *wire.SafeModeReason, nodes []wire.NodeStatus) {
	const most, searched = 10, 20_000
	for _, node := range nodes {
		if !node.Reported && len(reason.Nodes) < most {
			reason.Nodes = append(reason.Nodes, node.Name)
		}
	}
	if !wire.Users.Admits(q.Identity) {
		return
	}
	// A caller who may not list the root is told of no paths.
	_, _ = q.ns.Scan(q.user(), &wire.CheckTreeRequest{Path: "/"}, searched, func(file *namespace.ScannedFile) bool {
		for _, id := range file.Blocks() {
			block, _ := q.ns.Block(id)
			if fault, _ := q.replicas.Judge(block); fault == wire.FaultMissing {
				reason.Paths = append(reason.Paths, file.Describe().Path)
				break
			}
		}
		return len(reason.Paths) < most
	})
}

func (q *request) setSafeMode(r *wire.SetSafeModeRequest) (wire.Empty, error) {
	if _, err := change(q, steering, namespace.SetSafeMode, r); err != nil {
		return wire.Empty{}, err
	}
	switch {
	case r.On:
		q.note("SAFE_MODE_ON", "safe mode was turned on")
	case r.Force:
		q.update(q.replicas.EndStartup)
		q.note("SAFE_MODE_FORCED_OFF", "safe mode was forced off")
	default:
		q.note("SAFE_MODE_OFF", "the order for safe mode was lifted")
	}
	return wire.Empty{}, nil
}

// watchDisk keeps room on the NameNode's disk for deletes and a checkpoint.
func (n *nameNode) watchDisk(ctx context.Context) {
	every(ctx, time.Second/2, func() {
		usage, err := n.config.Disk.Usage(n.config.Dir)
		if err != nil {
			return // if the disk is failing, the journal finds out
		}
		reserve := cmp.Or(n.config.Reserve, min(usage.Total/10, 256<<20))
		if usage.Free >= reserve {
			if n.lowDisk.Swap(nil) != nil {
				n.record(wire.SeverityOK, "DISK_RECOVERED", "", "%s has room again", n.config.Dir)
			}
			return
		}
		reason := &wire.SafeModeReason{
			Code: wire.SafeModeLowDisk,
			Message: fmt.Sprintf("its disk is low: %s has %s free and needs %s",
				n.config.Dir, humanize.IBytes(uint64(max(usage.Free, 0))), humanize.IBytes(uint64(reserve))),
			Next: "Free space on that disk, and it ends by itself. Reads and deletes still work.",
		}
		if n.lowDisk.Swap(reason) == nil {
			n.record(wire.SeverityCrit, "DISK_LOW", "", "%s is in safe mode: %s", n.name(), reason.Message)
		}
	})
}
