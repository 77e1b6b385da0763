package storagerules

import (
	"cmp"
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/node/placement"
	"dfsctl/wire"
)

// Report is how a tree is stored, and how it should be.
type Report struct {
	wire.StorageSurvey
	// Rules are those above, at and below the tree, by path.
	Rules []wire.DirectoryRule
	// Misfits say what the cluster lacks for them, each after the path of its rule.
	Misfits []string
}

// Examine walks the tree at path.
func Examine(j *batch.Job, path string) (r Report, err error) {
	if r.Rules, r.Misfits, err = rulesAround(j, path); err == nil {
		r.StorageSurvey, err = survey(j, path)
	}
	return r, err
}

func rulesAround(j *batch.Job, path string) (rules []wire.DirectoryRule, misfits []string, err error) {
	above, err := j.DFS.Storage(j.Ctx, path)
	if err != nil {
		return nil, nil, err
	}
	rules = above.Rules
	for rule, err := range j.DFS.StorageRules(j.Ctx, path) {
		if err != nil {
			return nil, nil, err
		}
		rules = append(rules, rule)
	}
	slices.SortFunc(rules, func(a, b wire.DirectoryRule) int { return cmp.Compare(a.Dir, b.Dir) })
	rules = slices.Compact(rules)
	nodes, err := j.DFS.AllNodes(j.Ctx)
	topology := placement.TopologyOf(nodes)
	for _, rule := range rules {
		for _, misfit := range topology.Misfits(rule.Under(wire.Storage{Replication: above.InForce().Replication})) {
			misfits = append(misfits, rule.Dir+": "+misfit)
		}
	}
	return rules, misfits, err
}
