// Package storagerules does the work of the commands that set storage rules and wait for them.
package storagerules

import (
	"fmt"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/node/placement"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// Change is what is to become of a directory's rule.
type Change struct {
	Set   wire.StorageRule
	Clear wire.StorageFields
}

// Apply changes the rule of each of dirs, and calls done with what is then in force there.
// It asks first where that costs safety or much space, and warns of what will have no effect.
func (c Change) Apply(j *batch.Job, dirs []string, done func(batch.Item, wire.StorageReply)) error {
	items, err := change.Targets{Args: dirs}.Resolve(j)
	if err != nil {
		return err
	}
	for dir := range items {
		if !dir.Dir {
			j.Fail(dir.Shown, wire.NotDirectory.Errorf("only a directory can have a storage rule"))
			continue
		}
		before, err := j.DFS.Storage(j.Ctx, dir.Path)
		if !j.OK(dir.Shown, err) {
			continue
		}
		agreed, costs, err := c.weigh(j, dir, before)
		if !j.OK(dir.Shown, err) {
			continue
		}
		if len(costs) > 0 {
			if err := j.Confirm(j.Ctx, strings.Join(costs, ", and ")); err != nil {
				return err
			}
		}
		if after := agreed.appliedTo(before); j.OK(dir.Shown, agreed.send(j, dir.Path)) {
			done(dir, after)
			c.warnOfNoEffect(j, dir, before, after)
			if err := warnOfMisfits(j, dir, after.InForce()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c Change) send(j *batch.Job, dir string) error {
	if c.Clear != 0 {
		return j.DFS.ClearStorage(j.Ctx, dir, c.Clear)
	}
	return j.DFS.SetStorage(j.Ctx, dir, c.Set)
}

func (c Change) appliedTo(r wire.StorageReply) wire.StorageReply {
	own, above := wire.DirectoryRule{Dir: r.Dir}, r.Rules
	if len(above) > 0 && above[0].Dir == r.Dir {
		own, above = above[0], above[1:]
	}
	own.StorageRule = own.Changed(c.Set, c.Clear)
	r.Rules = append([]wire.DirectoryRule{own}, above...)
	return r
}

func (c Change) warnOfNoEffect(j *batch.Job, dir batch.Item, before, after wire.StorageReply) {
	s := after.InForce()
	if c.Set.After > 0 && s.Code.IsZero() && s.Tier.OrDefault() == wire.DefaultTier {
		j.Warnf("the age has no effect in %s until a code or a tier applies there; it deletes nothing", dir.Shown)
	}
	if from := before.From(wire.StorageCode); c.Clear&wire.StorageCode != 0 && !s.Code.IsZero() && from != before.Dir {
		j.Warnf("%s has no code of its own, and keeps that of %s; `dfsctl storage set DIR --code none` overrides it", dir.Shown, from)
	}
}

func warnOfMisfits(j *batch.Job, dir batch.Item, s wire.Storage) error {
	nodes, err := j.DFS.AllNodes(j.Ctx)
	if err != nil {
		return err
	}
	for _, misfit := range placement.TopologyOf(nodes).Misfits(s) {
		j.Warnf("the rule of %s cannot be met yet: %s", dir.Shown, misfit)
	}
	if s.Replication > len(nodes) {
		j.Warnf("%d copies need as many DataNodes, and the cluster has %d; the rest are made when more join", s.Replication, len(nodes))
	}
	if shortage := tierShortage(s, nodes); shortage != "" {
		j.Warnf("%s", shortage)
	}
	if !s.Code.IsZero() && s.MaxCopies != 0 && s.Replication > s.MaxCopies {
		j.Warnf("new files in %s will not be coded, because their %d copies survive more failures than %v does; to code them, set the code again", dir.Shown, s.Replication, s.Code)
	}
	return nil
}

// tierShortage words a tier that exists but cannot hold all of a block, or is "". Nothing else reports it, since the cluster gives way.
func tierShortage(s wire.Storage, nodes []wire.NodeStatus) string {
	tier, have := s.Tier.OrDefault(), 0
	for _, node := range nodes {
		if node.Tier.OrDefault() == tier {
			have++
		}
	}
	need, parts := s.Replication, "copies"
	if !s.Code.IsZero() {
		need, parts = s.Code.Fragments(), "fragments"
	}
	if have == 0 || have >= need || need > len(nodes) {
		return ""
	}
	return fmt.Sprintf("the tier %s has only %s, so other tiers get %d of each block's %d %s", tier, text.Count(have, "DataNode"), need-have, need, parts)
}

// survey adds up a tree, and shows a terminal how far it has got.
func survey(j *batch.Job, path string) (wire.StorageSurvey, error) {
	meter := j.Meter("storage: files looked at", text.Number)
	defer meter.Stop()
	return j.DFS.SurveyStorage(j.Ctx, path, meter.Advance)
}
