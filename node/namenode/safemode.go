package namenode

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"dfsctl/node/disk"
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
	// adopting goes on during start-up, which may wait for the blocks that it brings back.
	adopting
	// steering changes no file, and needs only a working journal.
	steering
)

var errRolledBack = wire.SafeMode.Errorf("the NameNode is in safe mode, and shows no files: its metadata was rolled back to an older copy; see `dfsctl safemode get`")

// safeMode knows the reasons for which the namespace is read-only. It holds those that are not in the namespace or the replica map.
type safeMode struct {
	name      wire.NodeName
	namespace *namespaceStore
	replicas  *replicaManager
	events    *eventLog

	// lowDisk is set while the directory's disk is nearly full, and journalFailure once the journal has failed.
	lowDisk, journalFailure atomic.Pointer[wire.SafeModeReason]
	// history is the check of the last term in which this node led. It is nil before the first.
	history atomic.Pointer[historyCheck]
}

// historyTrusted reports whether DataNodes may be given anything that belongs to this history.
func (s *safeMode) historyTrusted(ns *namespace.Namespace) bool {
	check := s.history.Load()
	return check != nil && check.trusted.Load() && ns.SafeMode.Rollback == nil
}

// admitBackup has the reading of an image, which needs no active, wait for the history's check like other calls.
func (s *safeMode) admitBackup(who *wire.Identity) error {
	if check := s.history.Load(); check != nil {
		return check.admit(who, wire.Admins, false)
	}
	if s.namespace.level() >= wire.Level2 && readNamespace(s.namespace, justRestored) {
		return wire.NotActive.Errorf("%s is still starting", s.name)
	}
	return nil
}

// check is permit for a caller that holds no lock.
func (s *safeMode) check(purpose purpose) (err error) {
	s.namespace.read(func(ns *namespace.Namespace) { err = s.permit(ns, purpose) })
	return err
}

// permit returns a SafeMode error if a reason stands against the purpose.
func (s *safeMode) permit(ns *namespace.Namespace, purpose purpose) error {
	var causes []string
	for _, reason := range s.reasons(ns) {
		if reason.Code == wire.SafeModeError || purpose == adding || purpose == freeing && reason.Code != wire.SafeModeLowDisk ||
			purpose == adopting && reason.Code != wire.SafeModeStartup {
			causes = append(causes, reason.Message)
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return wire.SafeMode.Errorf("the NameNode is in safe mode: %s; see `dfsctl safemode get`", strings.Join(causes, "; "))
}

func (s *safeMode) reasons(ns *namespace.Namespace) (reasons []wire.SafeModeReason) {
	for _, reason := range [...]*wire.SafeModeReason{s.journalFailure.Load(), s.lowDisk.Load()} {
		if reason != nil {
			reasons = append(reasons, *reason)
		}
	}
	if evidence := ns.SafeMode.Rollback; evidence != nil {
		reasons = append(reasons, wire.SafeModeReason{
			Code: wire.SafeModeRollback,
			Message: fmt.Sprintf("its metadata was rolled back to an older copy: %s has seen transaction %d, which it lacks",
				evidence.Node, evidence.Seen.TxID),
			Next: "Put the newest copy of the NameNode's directory back and restart it. If another NameNode was restored, stop this one. " +
				"If there is no newer copy, " +
				"`dfsctl safemode leave` accepts this one and sets newer blocks aside; it deletes nothing.",
		})
	}
	if progress, starting := s.replicas.startup(); starting {
		reasons = append(reasons, wire.SafeModeReason{
			Code: wire.SafeModeStartup,
			Message: fmt.Sprintf("it is starting, and DataNodes have reported %s of %s blocks (%g%% are needed)",
				humanize.Comma(progress.Reported), humanize.Comma(progress.Total), 100*ns.Policy().SafeModeThreshold),
			Next: "Start the DataNodes that it waits for, and it ends by itself. If they are gone for good, " +
				"`dfsctl safemode leave` ends it; that deletes nothing.",
		})
	}
	if check := s.history.Load(); check != nil && !check.confirmed.Load() && ns.SafeMode.Rollback == nil {
		reasons = append(reasons, check.reason(ns))
	}
	if by := ns.SafeMode.OrderedBy; by != "" {
		reasons = append(reasons, wire.SafeModeReason{
			Code: wire.SafeModeOperator, Message: by + " turned it on", Next: "Run `dfsctl safemode leave`.",
		})
	}
	return reasons
}

// watchDisk keeps room on the NameNode's disk for deletes and a checkpoint.
func (s *safeMode) watchDisk(ctx context.Context, fs disk.FS, dir string, configuredReserve int64) {
	every(ctx, time.Second/2, func() {
		usage, err := fs.Usage(dir)
		if err != nil {
			return // if the disk is failing, the journal finds out
		}
		reserve := cmp.Or(configuredReserve, min(usage.Total/10, 256<<20))
		outOfInodes := wire.OutOfInodes(usage.Inodes, usage.InodesUsed)
		if usage.Free >= reserve && !outOfInodes {
			if s.lowDisk.Swap(nil) != nil {
				s.events.record(wire.SeverityOK, wire.CodeDiskRecovered, "", "%s has room again", dir)
			}
			return
		}
		reason := &wire.SafeModeReason{
			Code: wire.SafeModeLowDisk,
			Message: fmt.Sprintf("its disk is low: %s has %s free and needs %s",
				dir, humanize.IBytes(uint64(max(usage.Free, 0))), humanize.IBytes(uint64(reserve))),
			Next: "Free space on that disk, and it ends by itself. Reads and deletes still work.",
		}
		if outOfInodes {
			reason.Message = fmt.Sprintf("its disk is low: %s has run out of inodes", dir)
			reason.Next = "Delete other files on that disk, and it ends by itself. Reads and deletes still work."
		}
		if s.lowDisk.Swap(reason) == nil {
			s.events.record(wire.SeverityCrit, wire.CodeDiskLow, "", "%s is in safe mode: %s", s.name, reason.Message)
		}
	})
}
