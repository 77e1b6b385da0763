package namenode

import (
	"cmp"
	"strings"

	"github.com/dustin/go-humanize/english"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// judgedAtOnce bounds the blocks that share one turn at the lock.
const judgedAtOnce = 64

// storageSurvey is one page of a survey under way. It walks a frozen view, and takes the lock only to judge blocks.
type storageSurvey struct {
	wire.StorageSurvey
	replicas pinnedReplicas
	met      int
}

func surveyStorage(rt *router, q request, r *wire.SurveyStorageRequest) (wire.SurveyStorageReply, error) {
	s, starting := &storageSurvey{replicas: rt.replicas.pin()}, false
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		now := rt.replicas.clock.now()
		starting, s.Obstacle, s.Backlog = blocks.AwaitingReports(now), blocks.BalancingHeld(now), blocks.Workload()
		if len(q.active.editor.safeMode.reasons(ns)) > 0 {
			s.Obstacle = "the NameNode is in safe mode; see `dfsctl safemode get`"
		}
	})
	if starting { // every block would look lost
		return wire.SurveyStorageReply{}, wire.SafeMode.Errorf("the NameNode has just started, and DataNodes are still reporting")
	}
	scan, err := rt.namespace.freeze().Scan(q.user(), &wire.CheckTreeRequest{Path: r.Path, Cursor: r.Cursor}, checkPageEntries, s.visit)
	if err != nil {
		return wire.SurveyStorageReply{}, err
	}
	s.Skipped = scan.Skipped
	return wire.SurveyStorageReply{StorageSurvey: s.StorageSurvey, Cursor: scan.Cursor}, nil
}

func (s *storageSurvey) visit(file *namespace.ScannedFile) (whole bool) {
	if s.met >= checkPageBlocks {
		return false
	}
	if file.Offset == 0 && !file.IsLink() {
		if s.Files++; file.Misweighed() {
			s.Uncounted++
		}
	}
	ids, whole := make([]wire.BlockID, 0, judgedAtOnce), true
	for offset, id := range file.Blocks() {
		if s.met++; s.met > checkPageBlocks {
			file.Offset, whole = offset, false
			break
		}
		if ids = append(ids, id); len(ids) == judgedAtOnce {
			s.judge(file, ids)
			ids = ids[:0]
		}
	}
	s.judge(file, ids)
	return whole
}

func (s *storageSurvey) judge(file *namespace.ScannedFile, ids []wire.BlockID) {
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		for _, id := range ids {
			if block, held := ns.Block(id); held { // it may have been freed since the page began
				s.count(&block, ns.Policy())
				s.holdUp(file, &block, cmp.Or(blocks.Holdup(block), blocks.TierHoldup(block)))
			}
		}
	})
}

func (s *storageSurvey) count(block *namespace.BlockInfo, policy *wire.Policy) {
	s.Blocks, s.Bytes, s.Stored = s.Blocks+1, s.Bytes+block.Length, s.Stored+block.Stored()
	if block.Length >= policy.LeastCodedLength() {
		s.MostCopies = max(s.MostCopies, block.Replication)
	}
	if block.Coded() {
		s.CodedBlocks, s.CodedBytes, s.Saved = s.CodedBlocks+1, s.CodedBytes+block.Length, s.Saved+block.Saved()
		s.FewestCopies, s.MostParity = min(cmp.Or(s.FewestCopies, block.Replication), block.Replication), max(s.MostParity, block.Code.Parity)
	}
}

func (s *storageSurvey) holdUp(file *namespace.ScannedFile, block *namespace.BlockInfo, holdup wire.Holdup) {
	if holdup == "" {
		return
	}
	held := s.Of(holdup)
	if held.Blocks, held.Bytes = held.Blocks+1, held.Bytes+block.Length; held.Example == "" {
		held.Example = file.Describe().Path
	}
}

// checkStorageRules reports the rules that the DataNodes cannot meet. It looks at the first few, and at no block.
func (e *examination) checkStorageRules(ns *namespace.Namespace, caller *wire.Identity) {
	const most = 256
	if !ns.HasStorageRules() || len(e.status.SafeMode) > 0 {
		return
	}
	topology, seen, blocked, example := placement.TopologyOf(e.nodes), 0, 0, ""
	for dir, rule := range ns.StorageRules(0) {
		if seen++; seen > most {
			break
		}
		s := rule.Under(wire.Storage{Replication: ns.ReplicationIn(dir)})
		if misfits := topology.Misfits(s); len(misfits) > 0 && ns.InTree(dir) {
			if blocked++; example != "" {
				continue
			}
			example = strings.Join(misfits, "; ")
			if path, visible := ns.ListablePath(caller, dir); visible && wire.Users.Admits(*caller) {
				example = path + ": " + example
			}
		}
	}
	if blocked > 0 {
		e.report(wire.SeverityWarn, wire.CodeStorageBlocked, "Add DataNodes, or change the rule with `dfsctl storage set`. `dfsctl storage status` has more.",
			"%s cannot be met, so blocks stay as they are (%s).", english.Plural(blocked, "storage rule", ""), example)
	}
}

// checkConversions reports blocks that stay in their form for lack of room, which small DataNodes lack long before they look full.
func (e *examination) checkConversions(blocks *replicas.Map) {
	if len(e.status.SafeMode) == 0 && blocks.ConversionLacksRoom() {
		e.report(wire.SeverityWarn, wire.CodeStorageBlocked, "Free some space, add DataNodes, or put back the earlier rule with `dfsctl storage set`. `dfsctl storage status` names a file.",
			"%s yet to be coded or to go back to copies, and too few DataNodes have room for that. The files can be read.", blocksHave(e.status.Storage.Converting))
	}
}
