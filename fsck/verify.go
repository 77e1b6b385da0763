package fsck

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	batchesAtOnce = 3
	batchBytes    = 256 << 20
	// leastWeight is the bytes that a disk could read in the time that it takes to find a small block.
	leastWeight = 256 << 10
	// A batch may take answerTime, and as long as a disk as slow as slowestDisk needs for all the batches in flight.
	answerTime  = 10 * time.Second
	slowestDisk = 16 << 20
)

// Verification is what came of rereading replicas.
type Verification struct {
	// Bytes counts each block once.
	Bytes int64 `json:"size"`
	// Damaged counts the replicas and fragments that were taken for good and failed their checksums.
	Damaged int64 `json:"damaged_replicas"`
	// ParityUnchecked counts the coded blocks whose fragments could not be fetched to check their parity.
	ParityUnchecked int64 `json:"parity_unchecked,omitempty"`
	// Silent are the nodes that hold replicas and did not check them.
	Silent []wire.NodeName `json:"silent,omitempty"`
}

// batch is blocks that are verified in one call.
type batch struct {
	blocks []*wire.CheckedBlock
	weight int64
}

func batchesOf(files []wire.CheckedFile) (batches []*batch) {
	var last *batch
	for _, file := range files {
		for i := range file.Blocks {
			weight := max(file.Blocks[i].Block.Length, leastWeight)
			if last == nil || last.weight+weight > batchBytes {
				last = &batch{}
				batches = append(batches, last)
			}
			last.blocks, last.weight = append(last.blocks, &file.Blocks[i]), last.weight+weight
		}
	}
	return batches
}

// verify replaces the NameNode's records of the files' blocks with what a reread shows.
func (c *checker) verify(ctx context.Context, files []wire.CheckedFile) error {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(batchesAtOnce)
	for _, b := range batchesOf(files) {
		group.Go(func() error {
			found, err := b.verify(ctx, c.cluster)
			c.options.Progress(found.Bytes)
			mu.Lock()
			defer mu.Unlock()
			c.report.Verification.add(found)
			return err
		})
	}
	return group.Wait()
}

func (b *batch) verify(ctx context.Context, cluster *client.Client) (found Verification, err error) {
	asking, cancel := context.WithTimeout(ctx, answerTime+time.Duration(batchesAtOnce*b.weight/slowestDisk)*time.Second)
	defer cancel()
	request := &wire.BlocksRequest{}
	for _, block := range b.blocks {
		request.Blocks = append(request.Blocks, block.Block.ID)
	}
	reply, err := client.QueryPatiently(asking, cluster, wire.VerifyBlocks, request)
	if err != nil {
		return found, err
	}
	reread := make(map[wire.BlockID]wire.CheckedBlock, len(reply.Blocks))
	for _, block := range reply.Blocks {
		reread[block.Block.ID] = block
	}
	coded := make(map[wire.BlockID]wire.LocatedBlock, len(reply.Coded))
	for _, located := range reply.Coded {
		coded[located.Block.ID] = located
	}
	found.Silent = reply.Silent
	for _, block := range b.blocks {
		now, held := reread[block.Block.ID]
		if !held { // it was deleted meanwhile
			block.Fault = ""
			continue
		}
		if located, isCoded := coded[now.Block.ID]; isCoded {
			checked, err := checkParity(ctx, cluster, &now, located)
			if err != nil {
				return found, err
			} else if !checked {
				found.ParityUnchecked++
			}
		}
		found.Damaged += int64(max(damaged(now)-damaged(*block), 0))
		now.Offset = block.Offset
		*block = now
		found.Bytes += block.Block.Length
	}
	return found, nil
}

func damaged(block wire.CheckedBlock) (replicas int) {
	for _, replica := range block.Holders() {
		if replica.Verdict == wire.VerdictCorrupt {
			replicas++
		}
	}
	return replicas
}

func (v *Verification) add(more Verification) {
	v.Bytes += more.Bytes
	v.Damaged += more.Damaged
	v.ParityUnchecked += more.ParityUnchecked
	v.Silent = union(v.Silent, more.Silent)
}

func union(a, b []wire.NodeName) []wire.NodeName {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
