package workload

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// LeastCoded is a code_min_size under which most of the workload's blocks are coded, and some are not.
const LeastCoded = wire.ChunkSize / 2

// store changes a part of an arena's storage rule. No model is needed: nothing that a client sees may depend on the rule.
func (a *actor) store(ctx context.Context, in *arena) {
	c := call{verb: setStorage}
	switch choice := a.random.IntN(10); {
	case choice < 6:
		c.rule.Fields, c.rule.Code = wire.StorageCode, pickOne(a.random, a.config.Codes...)
	case choice < 7:
		c.rule.Fields = wire.StorageCode
	case choice < 8:
		c.rule.Fields, c.rule.After = wire.StorageAfter, pickOne(a.random, 0, 0, 5*a.config.Pause)
	case choice < 9 && len(a.config.Tiers) > 0:
		c.rule.Fields, c.rule.Tier = wire.StorageTier, pickOne(a.random, a.config.Tiers...)
	}
	a.change(ctx, in, c)
}

// convertUnderReaders opens the last round's files, changes their codes, and reads them only once the cluster has settled.
// So readers must follow a conversion that no fault excuses them from, and its result is compared with the model.
func (c *checker) convertUnderReaders(ctx context.Context) error {
	type reading struct {
		*call
		reader *client.Reader
		in     *arena
	}
	var readings []reading
	arenas := c.rounds[len(c.rounds)-1].arenas
	for _, in := range arenas {
		for n := range name(names) {
			var r *client.Reader
			opened := c.do(in, call{verb: read, name: n}, func(opening *call) (err error) {
				r, err = c.open(ctx, in, opening)
				return err
			})
			if opened.err == nil {
				defer r.Close()
				readings = append(readings, reading{opened, r, in})
			}
		}
		if c.oneIn(2) {
			c.store(ctx, in)
		}
	}
	if err := c.awaitHealth(ctx); err != nil {
		return err
	}
	for _, r := range readings {
		if err := r.drain(r.reader); err != nil || r.cutShort != nil {
			return fmt.Errorf("a reader that was open during a conversion failed: %v, %w\n%s", r.call, err, r.in.history())
		}
	}
	for _, in := range arenas {
		if err := in.check(c.bytes); err != nil {
			return err
		}
	}
	return nil
}

// addRules gives each block of a live file the rule that is in force for it.
func (c *checker) addRules(ctx context.Context, s *survey, snapshots []wire.Snapshot) error {
	if level, err := c.client.Level(ctx); err != nil || level < wire.Level2 {
		return err
	}
	policy, _, err := c.client.Policy(ctx)
	if err != nil {
		return err
	}
	s.leastCoded = policy.LeastCodedLength()
	rules := map[string]wire.StorageRule{}
	for rule, err := range c.client.StorageRules(ctx, "/") {
		if err != nil {
			return err
		}
		rules[rule.Dir] = rule.StorageRule // none lies below another
	}
	for id, b := range s.blocks {
		if _, _, inSnapshot := wire.CutSnapshot(b.path); !inSnapshot {
			b.rule = new(rules[path.Dir(b.path)].Under(wire.Storage{}))
			b.mayBeShared = b.mayBeShared || slices.ContainsFunc(snapshots, func(taken wire.Snapshot) bool { return strings.HasPrefix(b.path, taken.Dir+"/") })
			s.blocks[id] = b
		}
	}
	return nil
}

// judgeFragments returns an error unless a coded block is one good fragment of each index, each on its own node, and nothing else.
func (b *heldBlock) judgeFragments() error {
	nodes := map[wire.NodeName]bool{}
	for _, f := range b.Fragments {
		nodes[f.Name] = true
	}
	want, good := b.Coding.Code.Fragments(), b.GoodFragmentsOn(func(state wire.NodeState) bool { return state == wire.NodeLive })
	if b.Fault != "" || good != want || len(nodes) != want || len(b.Holders()) != want {
		return fmt.Errorf("a block of %s has %d good fragments of %d, on %d nodes, and %d copies: %+v", b.path, good, want, len(nodes), len(b.Replicas), b.CheckedBlock)
	}
	return nil
}

// judgeRule returns an error if a block is not stored as its rule says, and nothing that the manual names excuses that.
func (s *survey) judgeRule(b *heldBlock) error {
	if b.rule == nil || b.rule.After > 0 { // a clock that jumped may have put its birth far ahead
		return nil
	}
	var has wire.ErasureCode
	if b.Coding != nil {
		has = b.Coding.Code
	}
	want, survives := b.rule.Code, b.rule.Code.Parity
	wasteful := b.Coding != nil && b.Block.Length <= b.Coding.Block.Length/2
	if want.IsZero() || b.Block.Length < s.leastCoded && (has != want || wasteful) { // a cut that takes little undoes no coding
		want, survives = wire.ErasureCode{}, b.wanted-1
	}
	lessSafe := survives < fullReplication-1 || wasteful
	tooFewCopies := b.Coding != nil && b.wanted < min(has.Parity+1, fullReplication)
	if excused := b.mayBeShared && lessSafe || tooFewCopies; has != want && !excused && Fits(want, s.racks(func(wire.NodeStatus) bool { return true })) {
		return fmt.Errorf("a block of %s has the code %v, and its rule wants %v: %+v", b.path, has, want, b.CheckedBlock)
	}
	return s.judgeTier(b, has)
}

// judgeTier leaves out a block that its tier could not hold as safely as the whole cluster can.
func (s *survey) judgeTier(b *heldBlock, code wire.ErasureCode) error {
	tier := b.rule.Tier.OrDefault()
	onTier := func(node wire.NodeStatus) bool { return node.Tier.OrDefault() == tier }
	racks, room := s.racks(onTier), 0
	for _, nodes := range racks {
		room += nodes
	}
	if room < len(b.Holders()) || !Fits(code, racks) || len(racks) < len(s.racks(func(wire.NodeStatus) bool { return true })) {
		return nil
	}
	for _, node := range s.nodes {
		if !onTier(node) && slices.ContainsFunc(b.Holders(), func(r wire.ReplicaStatus) bool { return r.Name == node.Name }) {
			return fmt.Errorf("a block of %s is on %s, which is not of the tier %s: %+v", b.path, node.Name, tier, b.CheckedBlock)
		}
	}
	return nil
}

// racks counts some of the nodes in each rack.
func (s *survey) racks(counted func(wire.NodeStatus) bool) map[string]int {
	racks := map[string]int{}
	for _, node := range s.nodes {
		if counted(node) {
			racks[node.Rack]++
		}
	}
	return racks
}

// Fits reports whether racks with so many nodes can give each fragment a node, and lose any one rack unless there is only one.
func Fits(code wire.ErasureCode, racks map[string]int) bool {
	places := 0
	for _, nodes := range racks {
		if len(racks) > 1 {
			nodes = min(nodes, code.Parity)
		}
		places += nodes
	}
	return places >= code.Fragments()
}
