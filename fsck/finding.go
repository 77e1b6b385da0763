package fsck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dfsctl/wire"
)

// worstFirst ranks the faults.
var worstFirst = []wire.Fault{
	wire.FaultMissing, wire.FaultCorrupt, wire.FaultDivergent, wire.FaultUnreachable,
	wire.FaultUnder, wire.FaultMisplaced, wire.FaultBadReplica, wire.FaultOver,
}

// Rank orders faults, the worst lowest.
func Rank(fault wire.Fault) int { return slices.Index(worstFirst, fault) }

// Harms reports whether a fault keeps a block from being read, or from being trusted.
func Harms(fault wire.Fault) bool { return unreadable(fault) || fault == wire.FaultDivergent }

func unreadable(fault wire.Fault) bool {
	return fault == wire.FaultMissing || fault == wire.FaultCorrupt || fault == wire.FaultUnreachable
}

// Outlook is what will become of a fault if nobody steps in.
type Outlook string

// The outlooks.
const (
	Lost      Outlook = "lost"       // no node or disk that is out of reach can have the block
	MayReturn Outlook = "may_return" // one that is out of reach might have it
	Returns   Outlook = "returns"    // one that is out of reach is known to have it
	Blocked   Outlook = "blocked"    // something keeps repair from mending it
	Repairing Outlook = "repairing"
)

// Finding is the blocks of one file that share a fault, an outlook and a code.
type Finding struct {
	Fault   wire.Fault
	Outlook Outlook
	// Code is zero for blocks that are not coded.
	Code   wire.ErasureCode
	Blocks []wire.CheckedBlock
	// Holders are the last known replicas and fragments of any of the blocks.
	Holders []wire.ReplicaStatus
	// Awaited are the nodes with which the blocks return, or may.
	Awaited []wire.NodeName
	// Next is the next step, for people.
	Next string
}

// Bytes is the length of the blocks.
func (f *Finding) Bytes() (total int64) {
	for _, block := range f.Blocks {
		total += block.Block.Length
	}
	return total
}

// FragmentsLeft says how near the worst of a finding's coded blocks is to being lost, for people.
func (f *Finding) FragmentsLeft() string {
	inReach := func(b wire.CheckedBlock) int {
		return b.GoodFragmentsOn(func(state wire.NodeState) bool { return state == wire.NodeLive })
	}
	worst := slices.MinFunc(f.Blocks, func(a, b wire.CheckedBlock) int {
		return cmp.Or(inReach(a)-inReach(b), a.GoodFragments()-b.GoodFragments())
	})
	left := fmt.Sprintf("%d of %d fragments are left", worst.GoodFragments(), f.Code.Fragments())
	if inReach(worst) < worst.GoodFragments() {
		left += fmt.Sprintf(", but only %d on live DataNodes", inReach(worst))
	}
	left += fmt.Sprintf(", and reading needs %d", f.Code.Data)
	if len(f.Blocks) > 1 {
		return "in the worst block, " + left
	}
	return left
}

// Prospect puts the outlook in words.
func (f *Finding) Prospect() string {
	switch f.Outlook {
	case Lost:
		return "lost"
	case Returns:
		return "returns with " + List(f.Awaited)
	case MayReturn:
		return "may return with " + List(f.Awaited)
	case Blocked:
		return "cannot be repaired now: " + f.Blocks[0].Obstacle
	}
	return "being repaired"
}

// List names some nodes, for people.
func List(names []wire.NodeName) string {
	const most = 8
	var texts []string
	for _, name := range names[:min(len(names), most)] {
		texts = append(texts, string(name))
	}
	if len(names) > most {
		texts = append(texts, fmt.Sprintf("%d more", len(names)-most))
	}
	return strings.Join(texts, ", ")
}

// roster is the enrolled DataNodes.
type roster []wire.NodeStatus

func hasVolumeOut(node wire.NodeStatus) bool {
	return slices.ContainsFunc(node.Volumes, wire.VolumeStatus.Faulty)
}

// foresee returns a faulty block's outlook, and the nodes that it waits for.
func (r roster) foresee(block wire.CheckedBlock) (Outlook, []wire.NodeName) {
	switch {
	case unreadable(block.Fault):
	case block.Obstacle == "":
		return Repairing, nil
	default:
		return Blocked, nil
	}
	var holders, possible []wire.NodeName
	for _, replica := range block.Replicas {
		switch {
		case replica.State == wire.NodeLive:
		case replica.Verdict == wire.VerdictGood:
			holders = append(holders, replica.Name)
		default: // it may have the chunks that the others lack
			possible = append(possible, replica.Name)
		}
	}
	var keepers []wire.NodeName
	for _, f := range block.Fragments {
		if f.State != wire.NodeLive {
			keepers = append(keepers, f.Name)
		}
	}
	if block.Coding != nil && block.GoodFragmentsOn(func(wire.NodeState) bool { return true }) >= block.Coding.Code.Data {
		holders = append(holders, keepers...)
	}
	if len(holders) > 0 {
		return Returns, holders
	}
	possible = append(possible, keepers...) // even too few fragments have bytes to salvage
	for _, node := range r {
		// The NameNode knows only what was reported since it started, and a node can die between a write and its report.
		if !node.Reported || hasVolumeOut(node) || node.State != wire.NodeLive && block.Fault == wire.FaultMissing {
			possible = append(possible, node.Name)
		}
	}
	switch {
	case len(possible) > 0:
		return MayReturn, possible
	case block.Obstacle == "": // repair is trying to make one good replica out of the damaged ones
		return Repairing, nil
	case block.Untried:
		return Blocked, nil
	}
	return Lost, nil
}

func (r roster) examine(file *wire.CheckedFile) (findings []Finding) {
	for _, block := range file.Blocks {
		if block.Fault == "" {
			continue
		}
		outlook, awaited := r.foresee(block)
		var code wire.ErasureCode
		if block.Coding != nil {
			code = block.Coding.Code
		}
		i := slices.IndexFunc(findings, func(f Finding) bool { return f.Fault == block.Fault && f.Outlook == outlook && f.Code == code })
		if i < 0 {
			i, findings = len(findings), append(findings, Finding{Fault: block.Fault, Outlook: outlook, Code: code})
		}
		f := &findings[i]
		f.Blocks, f.Awaited = append(f.Blocks, block), union(f.Awaited, awaited)
		for _, replica := range block.Holders() {
			if !slices.Contains(f.Holders, replica) {
				f.Holders = append(f.Holders, replica)
			}
		}
	}
	for i := range findings {
		f := &findings[i]
		slices.SortStableFunc(f.Holders, func(a, b wire.ReplicaStatus) int { return cmp.Compare(a.Name, b.Name) })
		f.Next = r.advise(f, &File{CheckedFile: *file})
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return Rank(a.Fault) - Rank(b.Fault) })
	return findings
}

func (r roster) advise(f *Finding, file *File) string {
	switch {
	case f.Outlook == Repairing:
		return "Nothing. `dfsctl fsck --repair` waits for the repair."
	case f.Fault == wire.FaultDivergent:
		return "Compare the file with its source, and put it again."
	case f.Outlook == Blocked && f.Fault == wire.FaultCorrupt:
		return "Repair has not yet tried to make a good block from the damaged parts, because " + f.Blocks[0].Obstacle + "."
	case f.Outlook == Blocked:
		return "Clear what stands in the way, and repair goes on by itself."
	case f.Outlook == Lost && file.InSnapshot():
		return "Remove the snapshots that hold it, with `dfsctl snapshot rm`."
	case f.Outlook == Lost && file.InTrash():
		return "Nothing: it goes when the trash expires, or with `dfsctl trash empty`."
	case f.Outlook == Lost:
		return "Put the file again, salvage the rest of it with `dfsctl fsck -move`, or drop it with `dfsctl fsck -delete`."
	}
	var nodes, disks []wire.NodeName
	for _, name := range f.Awaited {
		if slices.ContainsFunc(r, func(node wire.NodeStatus) bool {
			return node.Name == name && node.State == wire.NodeLive && hasVolumeOut(node)
		}) {
			disks = append(disks, name)
		} else {
			nodes = append(nodes, name)
		}
	}
	var steps []string
	if len(nodes) > 0 {
		steps = append(steps, "Bring back "+List(nodes)+"; for a node that is gone for good, run `dfsctl node forget NAME`.")
	}
	if len(disks) > 0 {
		steps = append(steps, "Bring back the volume that is out of use on "+List(disks)+"; for a new disk, run `dfsctl node adopt NAME`, and for one that is gone for good, `dfsctl node forget NAME DIR`.")
	}
	return strings.Join(steps, " ")
}
