package hdfs

import (
	"fmt"
	"slices"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/internal/storagerules"
	"dfsctl/cli/shell"
	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

var storagePolicies = &tool{
	name: "storagepolicies", short: "Set tiers, spelled as in HDFS",
	verbs: []verb{
		{name: "-setStoragePolicy", synopsis: "-path DIR -policy POLICY", run: onPaths(setTier)},
		{name: "-getStoragePolicy", synopsis: "-path PATH", run: onPath(getTier)},
		{name: "-unsetStoragePolicy", synopsis: "-path DIR", run: onPaths(unsetTier)},
		{name: "-listPolicies", run: listTiers},
		{name: "-satisfyStoragePolicy", synopsis: "-path PATH", run: onPath(satisfyTier)},
	},
}

// onPath returns a verb that does work on what -path names, given the storage rules at and above it.
func onPath(work func(*call, *batch.Job, batch.Item, wire.StorageReply) error) func(*call) error {
	return onPaths(func(c *call, j *batch.Job) error {
		typed := c.value("-path")
		item, err := j.MatchOne(typed)
		if !j.ArgumentOK(typed, err) {
			return nil
		}
		rules, err := semantics.New(j.DFS, "").StorageRules(j.Ctx, item.Path)
		if !j.OK(item.Shown, err) {
			return nil
		}
		return work(c, j, item, rules)
	})
}

const oneTier = "all the copies of a block are on one tier; use HOT, COLD or ALL_SSD"

var refusedPolicies = reasons{
	"WARM": oneTier, "ONE_SSD": oneTier, "LAZY_PERSIST": "every write goes to the disks", "PROVIDED": "all data is on DataNodes",
	"ALL_NVDIMM": "give those DataNodes a tier, and use `dfsctl storage set --tier`",
}

func parseTier(typed string) (wire.Tier, error) {
	name := strings.ToUpper(typed)
	if i := slices.IndexFunc(semantics.StoragePolicies, func(p semantics.StoragePolicy) bool { return p.Name == name }); i >= 0 {
		return semantics.StoragePolicies[i].Tier, nil
	}
	if reason := refusedPolicies[name]; reason != "" {
		return "", unsupported("the policy "+name, reason)
	}
	return "", shell.Usagef("Cannot find a block policy with the name %q; -listPolicies lists them", typed)
}

func setTier(c *call, j *batch.Job) error {
	tier, err := parseTier(c.value("-policy"))
	if err != nil {
		return err
	}
	change := storagerules.Change{Set: wire.StorageRule{Storage: wire.Storage{Tier: tier}, Fields: wire.StorageTier}}
	return change.Apply(j, c.flags["-path"], func(dir batch.Item, _ wire.StorageReply) {
		c.say("Set storage policy %s on %s", c.value("-policy"), dir.Shown)
	})
}

func unsetTier(c *call, j *batch.Job) error {
	return storagerules.Change{Clear: wire.StorageTier}.Apply(j, c.flags["-path"], func(dir batch.Item, _ wire.StorageReply) {
		c.say("Unset storage policy from %s", dir.Shown)
	})
}

func getTier(c *call, _ *batch.Job, item batch.Item, rules wire.StorageReply) error {
	if rules.From(wire.StorageTier) == "" {
		c.say("The storage policy of %s is unspecified", item.Shown)
	} else {
		c.say("The storage policy of %s:\n%s", item.Shown, describePolicy(semantics.PolicyOf(rules.InForce().Tier)))
	}
	return nil
}

func listTiers(c *call) error {
	c.say("Block Storage Policies:")
	for _, policy := range semantics.StoragePolicies {
		c.say("\t%s", describePolicy(policy))
	}
	return nil
}

func describePolicy(p semantics.StoragePolicy) string {
	fallbacks := strings.ReplaceAll(fmt.Sprint(p.Fallbacks()), " ", ", ")
	return fmt.Sprintf("BlockStoragePolicy{%s:%d, storageTypes=[%v], creationFallbacks=%s, replicationFallbacks=%[4]s}", p.Name, p.ID, p.Type, fallbacks)
}

// satisfyTier has nothing to start: blocks move as soon as their rule changes.
func satisfyTier(c *call, _ *batch.Job, item batch.Item, _ wire.StorageReply) error {
	c.say("Scheduled blocks to move based on the current storage policy on %s", item.Shown)
	return nil
}

var mover = &tool{name: "mover", short: "Wait until blocks are on their tiers, spelled as in HDFS", only: &verb{
	synopsis: "[-f FILE] [-p] [PATH...]", run: onPaths(awaitMoves),
}}

func (a arguments) pathsToMove() (paths []string, err error) {
	switch {
	case a.has("-f") && (a.has("-p") || len(a.operands) > 0):
		return nil, shell.Usagef("give -p or -f, not both")
	case a.has("-f"):
		list, err := settings.ReadText(a.value("-f"))
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(list)) {
			if line = strings.TrimSpace(line); line != "" {
				paths = append(paths, line)
			}
		}
		completeURLs(paths)
	case a.has("-p") || len(a.operands) > 0:
		paths = a.operands
	default:
		paths = []string{"/"}
	}
	if len(paths) == 0 {
		return nil, shell.Usagef("no path is given")
	}
	return paths, nil
}

func awaitMoves(c *call, j *batch.Job) error {
	paths, err := c.pathsToMove()
	if err != nil {
		return err
	}
	for item := range j.Each(paths) {
		survey, err := storagerules.Wait(j, item.Path)
		if j.OK(item.Shown, err) && survey.Skipped > 0 {
			j.Fail(item.Shown, wire.Denied.Errorf("Permission denied: you may not list all of its directories, so their blocks were not waited for"))
		}
	}
	if j.Succeeded() {
		c.say("Mover Successful: all blocks satisfy the specified storage policy. Exiting...")
	}
	return nil
}
