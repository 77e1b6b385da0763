package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// survey is what a cluster holds, beside what it should.
type survey struct {
	status wire.ClusterStatus
	nodes  []wire.NodeStatus
	leases []wire.LeaseStatus
	// rounds are the directories that are there, and kept those that may be.
	rounds, kept []string
	blocks       map[wire.BlockID]heldBlock
	leastCoded   int64
}

// heldBlock is a block that a file or a snapshot has.
type heldBlock struct {
	wire.CheckedBlock
	path   string
	wanted int
	// rule is nil if only snapshots have the block, or the workload sets no rules.
	rule        *wire.Storage
	mayBeShared bool
}

func (c *checker) survey(ctx context.Context) (s *survey, err error) {
	s = &survey{blocks: map[wire.BlockID]heldBlock{}}
	for _, r := range c.rounds {
		s.kept = append(s.kept, r.dir)
	}
	for entry, err := range c.client.List(ctx, root) {
		if err == nil {
			s.rounds = append(s.rounds, root+"/"+entry.Name)
		} else if !errors.Is(err, wire.NotFound) {
			return nil, err
		}
	}
	snapshots, err := c.snapshots(ctx, "/")
	if err != nil {
		return nil, err
	}
	for _, taken := range snapshots {
		// Such a block has the replication that its file had last, which the snapshot does not show.
		if err := c.addBlocks(ctx, s, taken.Path(), fullReplication-1); err != nil {
			return nil, err
		}
	}
	if err := c.addBlocks(ctx, s, "/", fullReplication); err != nil {
		return nil, err
	}
	if len(c.config.Codes) > 0 {
		if err := c.addRules(ctx, s, snapshots); err != nil {
			return nil, err
		}
	}
	leases, err := client.Query(ctx, c.client, wire.ListLeases, &wire.ListLeasesRequest{})
	if err != nil {
		return nil, err
	}
	s.leases = leases.Leases
	if s.nodes, err = c.client.AllNodes(ctx); err != nil {
		return nil, err
	}
	s.status, err = c.client.Status(ctx)
	return s, err
}

func (c *checker) addBlocks(ctx context.Context, s *survey, dir string, mostWanted int) error {
	for request := (wire.CheckTreeRequest{Path: dir, All: true}); ; {
		page, err := client.Query(ctx, c.client, wire.CheckTree, &request)
		for _, file := range page.Listed {
			for _, b := range file.Blocks {
				// A file's longer version that came back from the trash shares blocks with the shorter one.
				other, seen := s.blocks[b.Block.ID]
				_, _, inSnapshot := wire.CutSnapshot(other.path)
				s.blocks[b.Block.ID] = heldBlock{CheckedBlock: b, path: file.Path, wanted: min(file.Status.Replication, mostWanted), mayBeShared: seen && !inSnapshot}
			}
		}
		if request.Cursor = page.Cursor; err != nil || len(page.Cursor) == 0 {
			return err
		}
	}
}

// reread replaces the NameNode's records with what the DataNodes find on their disks.
func (c *checker) reread(ctx context.Context, s *survey) error {
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(s.blocks)), wire.MaxPage) {
		reply, err := client.QueryPatiently(ctx, c.client, wire.VerifyBlocks, &wire.BlocksRequest{Blocks: ids})
		if err != nil {
			return err
		}
		if len(reply.Silent) > 0 || len(reply.Blocks) != len(ids) {
			return fmt.Errorf("%d of %d blocks were verified, and %v were silent", len(reply.Blocks), len(ids), reply.Silent)
		}
		for _, b := range reply.Blocks {
			held := s.blocks[b.Block.ID]
			held.CheckedBlock = b
			s.blocks[b.Block.ID] = held
		}
		for _, located := range reply.Coded {
			if wrong, err := c.client.CheckParity(ctx, located); err != nil {
				return fmt.Errorf("the parity of a block of %s cannot be checked: %w", s.blocks[located.Block.ID].path, err)
			} else if len(wrong) > 0 {
				return fmt.Errorf("the parity of a block of %s does not hold for the fragments %v", s.blocks[located.Block.ID].path, wrong)
			}
		}
	}
	return nil
}

func (b *heldBlock) judge() error {
	if b.Coding != nil {
		return b.judgeFragments()
	}
	good := 0
	for _, r := range b.Replicas {
		if r.Verdict == wire.VerdictGood && r.State == wire.NodeLive {
			good++
		}
	}
	if b.Fault != "" || good < b.wanted {
		return fmt.Errorf("a block of %s has %d good replicas of %d: %+v", b.path, good, b.wanted, b.CheckedBlock)
	}
	return nil
}

// judge returns an error unless every block is whole, and nothing else is held.
func (s *survey) judge() error {
	for _, dir := range s.rounds {
		if !slices.Contains(s.kept, dir) {
			return fmt.Errorf("%s was deleted, and has returned", dir)
		}
	}
	if len(s.status.SafeMode) > 0 {
		return fmt.Errorf("the cluster is in safe mode: %+v", s.status.SafeMode)
	}
	if len(s.leases) > 0 {
		return fmt.Errorf("leases remain: %+v", s.leases)
	}
	replicas := map[wire.NodeName]int64{}
	for _, id := range slices.Sorted(maps.Keys(s.blocks)) {
		b := s.blocks[id]
		for _, r := range b.Holders() {
			replicas[r.Name]++
		}
		if err := cmp.Or(b.judge(), s.judgeRule(&b)); err != nil {
			return err
		}
	}
	if want := (wire.BlockCounts{Total: int64(len(s.blocks))}); s.status.Blocks != want {
		return fmt.Errorf("files and snapshots have %d sound blocks, but the NameNode counts %+v", want.Total, s.status.Blocks)
	}
	for _, node := range s.nodes {
		if node.State != wire.NodeLive || !node.Reported {
			return fmt.Errorf("%s has not come back: it is %s", node.Name, node.State)
		}
		if node.Blocks != replicas[node.Name] {
			return fmt.Errorf("%s holds %d replicas, of which files have %d: garbage or reservations remain", node.Name, node.Blocks, replicas[node.Name])
		}
	}
	return nil
}
