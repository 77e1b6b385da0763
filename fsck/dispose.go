package fsck

import (
	"context"
	"errors"
	"io"
	"slices"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Disposal says what to do with a file that has lost data.
type Disposal struct {
	// Salvage first copies all that can be read into LostAndFound.
	Salvage bool
	// Final destroys the file. Otherwise it goes to the trash.
	Final bool
}

// Outcome is what became of a damaged file.
type Outcome struct {
	// Spared says why the file was left alone. Otherwise it was removed.
	Spared  string
	InTrash bool
	Salvaged
}

// Settled returns an error while the NameNode's picture is too incomplete to call anything lost.
func Settled(ctx context.Context, cluster *client.Client) error {
	status, err := cluster.Status(ctx)
	if err != nil {
		return err
	}
	if len(status.SafeMode) > 0 {
		return wire.SafeMode.Errorf("nothing is moved or deleted while the NameNode is in safe mode: %s; see `dfsctl safemode get`", status.SafeMode[0].Message)
	}
	nodes, err := cluster.AllNodes(ctx)
	for _, node := range nodes {
		if node.State == wire.NodeLive && !node.Reported {
			return wire.Unavailable.Errorf("nothing is moved or deleted while %s is still reporting its blocks; try again shortly", node.Name)
		}
	}
	return err
}

// Dispose removes a damaged file, if a fresh look and a read prove that some of it is lost for good.
func Dispose(ctx context.Context, cluster *client.Client, seen *File, disposal Disposal) (outcome Outcome, err error) {
	if seen.InTrash() {
		return Outcome{Spared: "it is in the trash already"}, nil
	}
	if seen.InSnapshot() {
		return Outcome{Spared: "it is in a snapshot, which never changes"}, nil
	}
	if err := Settled(ctx, cluster); err != nil {
		return outcome, err
	}
	var file *File
	if _, err := Check(ctx, cluster, Options{Path: seen.Path, All: true}, func(now *File) error {
		if now.Status.ID == seen.Status.ID {
			file = now
		}
		return nil
	}); err != nil && !errors.Is(err, wire.NotFound) {
		return outcome, err
	}
	if outcome.Spared = objection(file); outcome.Spared != "" {
		return outcome, nil
	}
	status, blocks, err := cluster.Locations(ctx, file.Path)
	if err != nil {
		return outcome, err
	}
	if status.WithoutCoding() != file.Status.WithoutCoding() {
		return Outcome{Spared: changed}, nil
	}
	present := withoutMissing(blocks, file)
	if len(present) == len(blocks) {
		if whole, err := readsWhole(ctx, cluster, blocks); err != nil || whole {
			return Outcome{Spared: "every byte can still be read from some replica"}, err
		}
	}
	if disposal.Salvage {
		if outcome.Salvaged, err = salvageFile(ctx, cluster, file, present); err != nil {
			return outcome, err
		}
	}
	if status, err = cluster.Stat(ctx, file.Path); err != nil || status.WithoutCoding() != file.Status.WithoutCoding() {
		outcome.Spared = changed
		return outcome, err
	}
	item, err := cluster.Delete(ctx, file.Path, client.DeleteOptions{SkipTrash: disposal.Final, Only: status.ID})
	outcome.InTrash = item != 0
	return outcome, err
}

const changed = "it has changed since it was checked"

// objection returns why the NameNode's records forbid removing a file, or "".
func objection(file *File) string {
	if file == nil {
		return changed
	}
	if file.Status.Open {
		return "it is open for writing; `dfsctl lease recover` closes it"
	}
	for _, finding := range file.Findings {
		if len(finding.Awaited) > 0 {
			return "it " + finding.Prospect()
		}
	}
	if !file.Damaged() {
		return "every block has a replica that passes its checksums"
	}
	return ""
}

// withoutMissing drops the blocks that were found lost, and have still no replica. A coded one may have data fragments left.
func withoutMissing(blocks []wire.LocatedBlock, file *File) []wire.LocatedBlock {
	missing := map[wire.BlockID]bool{}
	for _, block := range file.Blocks {
		missing[block.Block.ID] = block.Fault == wire.FaultMissing
	}
	return slices.DeleteFunc(slices.Clone(blocks), func(b wire.LocatedBlock) bool { return missing[b.Block.ID] && len(b.Replicas) == 0 && b.Coded == nil })
}

// readsWhole reports whether the replicas or fragments of each block that lacks sound ones add up to all of it.
func readsWhole(ctx context.Context, cluster *client.Client, blocks []wire.LocatedBlock) (bool, error) {
	for i, block := range blocks {
		if block.Damaged < len(block.Replicas) || hasEnoughFragments(block.Coded) {
			continue
		}
		var length int64
		err := eachRun(cluster.Remains(ctx, blocks[i:i+1]), func(_ int64, run io.Reader) error {
			n, err := io.Copy(io.Discard, run)
			length += n
			return err
		})
		if err != nil || length < block.Block.Length {
			return false, err
		}
	}
	return true, nil
}

func hasEnoughFragments(coded *wire.CodedBlock) bool {
	if coded == nil {
		return false
	}
	sound := map[int]bool{}
	for _, f := range coded.Fragments {
		if !f.Avoid {
			sound[f.Index] = true
		}
	}
	return len(sound) >= coded.Coding.Code.Data
}
