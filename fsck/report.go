package fsck

import (
	"context"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Report sums up a check.
type Report struct {
	Totals
	// Trash is counted apart: what was deleted has no say in the verdict.
	Trash        Totals
	Verification Verification
}

// Totals counts what was checked, and its blocks by their faults.
type Totals struct {
	Directories, Files, OpenFiles, Bytes, Blocks int64
	// Links counts the symbolic links among the files.
	Links int64
	// Skipped counts the directories that the caller may not list.
	Skipped int64
	// Copies counts the good replicas of the blocks that are not coded, and MissingCopies how many more there should be.
	Copies, MissingCopies int64
	DamagedFiles          int64
	Faults                map[wire.Fault]int64
	// Repairable counts the faults that nothing keeps repair from mending.
	Repairable int64
	// Coded is the part of these totals that is erasure-coded.
	Coded CodedTotals
}

// CodedTotals counts erasure-coded blocks.
type CodedTotals struct {
	Blocks, Bytes int64
	// MissingFragments counts those that have no good replica on a node that is not dead.
	MissingFragments int64
	Faults           map[wire.Fault]int64
}

// Healthy reports whether every file can be read. One with too few copies can.
func (t *Totals) Healthy() bool { return t.DamagedFiles == 0 }

func (t *Totals) addPage(page *wire.CheckTreeReply) {
	t.Directories += page.Directories
	t.Skipped += page.Skipped
	t.Files += page.Files
	t.Links += page.Links
	t.Bytes += page.Bytes
	t.Blocks += page.Blocks
	t.Copies += page.Copies
	t.Coded.Blocks += page.CodedBlocks
	t.Coded.Bytes += page.CodedBytes
}

func (t *Totals) addFile(file *File) {
	if file.Status.Open {
		t.OpenFiles++
	}
	if file.Damaged() {
		t.DamagedFiles++
	}
	for _, finding := range file.Findings {
		if t.Faults == nil {
			t.Faults, t.Coded.Faults = map[wire.Fault]int64{}, map[wire.Fault]int64{}
		}
		t.Faults[finding.Fault] += int64(len(finding.Blocks))
		for _, block := range finding.Blocks {
			if block.Coding != nil {
				t.Coded.Faults[finding.Fault]++
				t.Coded.MissingFragments += int64(block.Coding.Code.Fragments() - block.GoodFragments())
			} else {
				t.MissingCopies += int64(max(file.Status.Replication-Copies(block), 0))
			}
			if block.Obstacle == "" {
				t.Repairable++
			}
		}
	}
}

// Copies counts a block's good replicas on nodes that are not dead.
func Copies(block wire.CheckedBlock) (copies int) {
	for _, replica := range block.Replicas {
		if replica.Counts() {
			copies++
		}
	}
	return copies
}

// Survey is Check for those who want only the report.
func Survey(ctx context.Context, cluster *client.Client, options Options) (Report, error) {
	return Check(ctx, cluster, options, func(*File) error { return nil })
}
