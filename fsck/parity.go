package fsck

import (
	"context"
	"fmt"
	"slices"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// parityAttempts allows for a block whose fragments move, or go, while they are read.
const parityAttempts = 3

// checkParity codes a block again from its good fragments, which have just matched their logged CRCs. So a difference
// means that the block was coded wrongly, and makes it divergent. It reports false if the fragments could not be read.
func checkParity(ctx context.Context, cluster *client.Client, block *wire.CheckedBlock, located wire.LocatedBlock) (checked bool, err error) {
	var wrong []int
	for attempt := 1; ; attempt++ {
		located.Coded.Fragments = slices.DeleteFunc(located.Coded.Fragments, func(f wire.LocatedFragment) bool {
			return !slices.Contains(block.Fragments, wire.FragmentStatus{
				ReplicaStatus: wire.ReplicaStatus{Node: f.Node, State: wire.NodeLive, Verdict: wire.VerdictGood}, Index: f.Index,
			})
		})
		if Harms(block.Fault) || len(located.Coded.Fragments) < located.Coded.Coding.Code.Data {
			return true, nil // its fault says more
		}
		if wrong, err = cluster.CheckParity(ctx, located); err == nil && len(wrong) == 0 {
			return true, nil
		}
		if attempt == parityAttempts {
			break
		}
		// Another rereading also tells a fragment that has just rotted from one that was wrong from the start.
		reply, err := client.QueryPatiently(ctx, cluster, wire.VerifyBlocks, &wire.BlocksRequest{Blocks: []wire.BlockID{block.Block.ID}})
		if err != nil || len(reply.Coded) == 0 {
			return true, err
		}
		*block, located = reply.Blocks[0], reply.Coded[0]
	}
	switch {
	case len(wrong) > 0:
		block.Fault, block.Obstacle = wire.FaultDivergent, fmt.Sprintf("fragments %v are not what the block's data gives", wrong)
	case wire.KindOf(err) == wire.Corrupt:
		block.Fault, block.Obstacle = wire.FaultDivergent, "its fragments do not give the bytes that were coded"
	default:
		return false, nil
	}
	return true, nil
}
