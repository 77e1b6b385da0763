// Package storagerules does the work of the commands that set storage rules and wait for them.
package storagerules

import (
	"cmp"
	"fmt"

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
// It asks first where files would survive fewer failures, and warns of what the cluster cannot do.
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
		agreed, loss, err := c.weigh(j, dir, before)
		if !j.OK(dir.Shown, err) {
			continue
		}
		if loss != "" {
			if err := j.Confirm(j.Ctx, loss); err != nil {
				return err
			}
		}
		if after := agreed.appliedTo(before); j.OK(dir.Shown, agreed.send(j, dir.Path)) {
			done(dir, after)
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

// weigh returns the change with the most copies that its code is to replace, and words what safety it costs.
func (c Change) weigh(j *batch.Job, dir batch.Item, rules wire.StorageReply) (Change, string, error) {
	before, after := rules.InForce(), c.appliedTo(rules).InForce()
	setsCode := c.Set.Fields&wire.StorageCode != 0 && !after.Code.IsZero()
	if !setsCode && after.Code == before.Code && after.MaxCopies == before.MaxCopies && after.Replication >= before.Replication {
		return c, "", nil
	}
	files, err := survey(j, dir.Path)
	if setsCode {
		// Files with more copies that are moved in later keep them, since nobody was asked about those.
		c.Set.MaxCopies = max(after.Code.Parity+1, files.MostCopies, after.Replication)
		after.MaxCopies = c.Set.MaxCopies
	}
	return c, loss(dir.Shown, before, after, files, rules.Replication), err
}

// loss words how the files in dir would be less safe, or is "". usual is the cluster's replication.
func loss(dir string, before, after wire.Storage, files wire.StorageSurvey, usual int) string {
	failures := func(n int) string { return text.Count(n, "failure") }
	replaced := func(s wire.Storage) int {
		return min(max(files.MostCopies, after.Replication), cmp.Or(s.MaxCopies, wire.MaxReplication))
	}
	survives := cmp.Or(after.Code.Parity, files.FewestCopies-1)
	switch {
	case !after.Code.IsZero() && replaced(after)-1 > survives && (after.Code != before.Code || replaced(after) > replaced(before)):
		return fmt.Sprintf("code the files in %s as %v, which survives %s where their %d copies survive %d", dir, after.Code, failures(survives), replaced(after), replaced(after)-1)
	case after.Code != before.Code && files.CodedBlocks > 0 && survives < min(files.MostParity, usual-1):
		return fmt.Sprintf("leave coded files in %s able to survive %s instead of %d", dir, failures(survives), files.MostParity)
	case after.Replication < before.Replication && files.Files > 0:
		return fmt.Sprintf("lower the replication of new files in %s from %d to %d, so that they survive %s instead of %d",
			dir, before.Replication, after.Replication, failures(after.Replication-1), before.Replication-1)
	}
	return ""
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
	if !s.Code.IsZero() && s.MaxCopies != 0 && s.Replication > s.MaxCopies {
		j.Warnf("new files in %s will not be coded, because their %d copies survive more failures than %v does; to code them, set the code again", dir.Shown, s.Replication, s.Code)
	}
	return nil
}

// survey adds up a tree, and shows a terminal how far it has got.
func survey(j *batch.Job, path string) (wire.StorageSurvey, error) {
	meter := j.Meter("storage: files looked at", text.Number)
	defer meter.Stop()
	return j.DFS.SurveyStorage(j.Ctx, path, meter.Advance)
}
