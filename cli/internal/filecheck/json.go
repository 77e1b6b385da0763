package filecheck

import (
	"cmp"
	"strings"

	"dfsctl/fsck"
	"dfsctl/wire"
)

// The kinds of entry that are not faults.
const (
	kindOK   wire.Fault = "ok"
	kindOpen wire.Fault = "open"
)

type findingJSON struct {
	Path     string          `json:"path"`
	Kind     wire.Fault      `json:"kind"`
	InTrash  bool            `json:"in_trash,omitempty"`
	Open     bool            `json:"open,omitempty"`
	Outlook  fsck.Outlook    `json:"outlook,omitempty"`
	Awaited  []wire.NodeName `json:"awaited,omitempty"`
	Obstacle string          `json:"obstacle,omitempty"`
	Next     string          `json:"next,omitempty"`
	Blocks   []blockJSON     `json:"blocks,omitempty"`
	Outcome  *outcomeJSON    `json:"outcome,omitempty"`
}

type blockJSON struct {
	Block     string         `json:"block"`
	Offset    int64          `json:"offset"`
	Length    int64          `json:"length"`
	Replicas  []replicaJSON  `json:"replicas"`
	Code      string         `json:"code,omitempty"`
	Fragments []fragmentJSON `json:"fragments,omitempty"`
}

type fragmentJSON struct {
	Index int `json:"index"`
	replicaJSON
}

type replicaJSON struct {
	Node    wire.NodeName  `json:"node"`
	Rack    string         `json:"rack"`
	State   wire.NodeState `json:"state"`
	Verdict wire.Verdict   `json:"verdict"`
}

type outcomeJSON struct {
	Action        string `json:"action"`
	Reason        string `json:"reason,omitempty"`
	SalvagedTo    string `json:"salvaged_to,omitempty"`
	SalvagedBytes int64  `json:"salvaged_bytes,omitempty"`
}

type reportJSON struct {
	Status string `json:"status"`
	Path   string `json:"path"`
	totalsJSON
	Trash    *totalsJSON        `json:"trash,omitempty"`
	Verified *fsck.Verification `json:"verified,omitempty"`
}

type totalsJSON struct {
	Files            int64 `json:"files"`
	Directories      int64 `json:"directories"`
	Size             int64 `json:"size"`
	Blocks           int64 `json:"blocks"`
	Missing          int64 `json:"missing"`
	Corrupt          int64 `json:"corrupt"`
	UnderReplicated  int64 `json:"under_replicated"`
	OverReplicated   int64 `json:"over_replicated"`
	MisReplicated    int64 `json:"mis_replicated"`
	Unreachable      int64 `json:"unreachable"`
	Divergent        int64 `json:"divergent"`
	DamagedFiles     int64 `json:"damaged_files"`
	OpenFiles        int64 `json:"open_files"`
	Skipped          int64 `json:"skipped_directories"`
	CodedBlocks      int64 `json:"coded_blocks,omitempty"`
	MissingFragments int64 `json:"missing_fragments,omitempty"`
}

// jsonView prints one object. Its findings come first, so that none is held in memory.
type jsonView struct {
	*fsckRun
	begun bool
}

const findingsStart = `{"findings":[`

func (v *jsonView) print(finding findingJSON) {
	before := ","
	if !v.begun {
		before, v.begun = findingsStart, true
	}
	v.env.Printf("%s%s", before, v.env.JSONText(finding))
}

func (v *jsonView) file(file *fsck.File, outcome *fsck.Outcome) {
	entry := findingJSON{Path: file.Path, InTrash: file.InTrash(), Open: file.Status.Open, Outcome: outcomeOf(outcome)}
	for _, f := range file.Findings {
		if v.flags.listCorrupt && !fsck.Harms(f.Fault) {
			continue
		}
		finding := entry
		finding.Kind, finding.Outlook, finding.Awaited, finding.Next = f.Fault, f.Outlook, f.Awaited, f.Next
		finding.Obstacle, finding.Blocks = f.Blocks[0].Obstacle, blocksOf(f.Blocks)
		v.print(finding)
	}
	if len(file.Findings) > 0 {
		return
	}
	if file.Status.Open && v.flags.openForWrite {
		entry.Kind = kindOpen
	}
	if v.flags.files && !file.InTrash() || v.options.Block != 0 {
		entry.Kind = cmp.Or(entry.Kind, kindOK)
	}
	if v.flags.blocks || v.options.Block != 0 {
		entry.Blocks = blocksOf(file.Blocks)
	}
	if entry.Kind != "" {
		v.print(entry)
	}
}

func blocksOf(checked []wire.CheckedBlock) (blocks []blockJSON) {
	for _, block := range checked {
		replicas := make([]replicaJSON, len(block.Replicas))
		for i, r := range block.Replicas {
			replicas[i] = replicaOf(r)
		}
		entry := blockJSON{Block: block.Block.ID.String(), Offset: block.Offset, Length: block.Block.Length, Replicas: replicas}
		if block.Coding != nil {
			entry.Code = block.Coding.Code.String()
		}
		for _, f := range block.Fragments {
			entry.Fragments = append(entry.Fragments, fragmentJSON{f.Index, replicaOf(f.ReplicaStatus)})
		}
		blocks = append(blocks, entry)
	}
	return blocks
}

func replicaOf(r wire.ReplicaStatus) replicaJSON {
	return replicaJSON{r.Name, r.Rack, r.State, r.Verdict}
}

func outcomeOf(o *fsck.Outcome) *outcomeJSON {
	if o == nil {
		return nil
	}
	action := "deleted"
	if o.Spared != "" {
		action = "skipped"
	} else if o.InTrash {
		action = "trashed"
	}
	return &outcomeJSON{action, o.Spared, o.Path, o.Bytes}
}

func totalsOf(t *fsck.Totals) totalsJSON {
	return totalsJSON{
		Files: t.Files, Directories: t.Directories, Size: t.Bytes, Blocks: t.Blocks,
		Missing: t.Faults[wire.FaultMissing], Corrupt: t.Faults[wire.FaultCorrupt], UnderReplicated: t.Faults[wire.FaultUnder],
		OverReplicated: t.Faults[wire.FaultOver], MisReplicated: t.Faults[wire.FaultMisplaced],
		Unreachable: t.Faults[wire.FaultUnreachable], Divergent: t.Faults[wire.FaultDivergent],
		DamagedFiles: t.DamagedFiles, OpenFiles: t.OpenFiles, Skipped: t.Skipped,
		CodedBlocks: t.Coded.Blocks, MissingFragments: t.Coded.MissingFragments,
	}
}

func (v *jsonView) end(report *fsck.Report, err error) {
	rest := reportJSON{Status: verdict(report), Path: v.options.Path, totalsJSON: totalsOf(&report.Totals)}
	switch {
	case err != nil && !v.begun:
		return
	case err != nil:
		rest.Status = "INCOMPLETE"
	case !v.begun:
		v.env.Printf(findingsStart)
	}
	if v.options.Trash {
		rest.Trash = new(totalsOf(&report.Trash))
	}
	if v.flags.verify {
		rest.Verified = &report.Verification
	}
	v.env.Printf("],%s\n", strings.TrimPrefix(v.env.JSONText(rest), "{"))
}
