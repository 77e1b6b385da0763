package change

import (
	"cmp"
	"fmt"
	"path"

	"dfsctl/cli/internal/batch"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// confirmWeakening asks before files come under a storage rule with which they survive fewer failures.
func confirmWeakening(j *batch.Job, moves []move) error {
	rules := ruleCache{j, map[string]wire.StorageReply{}}
	var first string
	count := 0
	for _, m := range moves {
		loss, err := rules.weigh(m)
		switch wire.KindOf(err) {
		case wire.Incompatible: // the cluster's format level has no rules
			return nil
		case wire.NotFound, wire.NotDirectory, wire.Denied, wire.Invalid: // the move meets the same error, and reports it
			continue
		}
		if err != nil {
			return err
		}
		if loss != "" {
			first, count = cmp.Or(first, fmt.Sprintf("move %s to %s, %s", m.source.Shown, m.to.Shown, loss)), count+1
		}
	}
	if count == 0 {
		return nil
	}
	if count > 1 {
		first += ", and weaken " + text.Count(count-1, "other path") + " too"
	}
	return j.Confirm(j.Ctx, first)
}

// ruleCache asks once for the rules of each directory.
type ruleCache struct {
	j     *batch.Job
	known map[string]wire.StorageReply
}

func (c ruleCache) of(dir string) (rules wire.StorageReply, err error) {
	rules, known := c.known[dir]
	if !known {
		if rules, err = c.j.DFS.Storage(c.j.Ctx, dir); err == nil {
			c.known[dir] = rules
		}
	}
	return rules, err
}

// weigh words how a move weakens files, or is "". It looks at the files only if they come under another code.
func (c ruleCache) weigh(m move) (string, error) {
	from, to := path.Dir(m.source.Path), path.Dir(m.to.Path)
	if from == to || m.source.IsLink() {
		return "", nil
	}
	here, err := c.of(from)
	if err != nil {
		return "", err
	}
	there, err := c.of(to)
	before, after := here.InForce(), there.InForce()
	if err != nil || before == after {
		return "", err
	}
	if m.source.Dir {
		own, err := c.of(m.source.Path)
		if err != nil {
			return "", err
		}
		if len(own.Rules) > 0 && own.Rules[0].Dir == own.Dir { // its own rule goes with it
			before, after = own.InForce(), own.Rules[0].Under(after)
		}
	}
	if before.Code == after.Code && before.MaxCopies == after.MaxCopies && before.Replication <= after.Replication {
		return "", nil
	}
	files, err := c.j.DFS.SurveyStorage(c.j.Ctx, m.source.Path, nil)
	if kind := wire.KindOf(err); files.Skipped > 0 || kind == wire.Denied || kind == wire.SafeMode {
		// What cannot be looked at is taken to be stored as new files there are.
		files.Add(wire.StorageSurvey{Files: 2, Blocks: 1, MostCopies: before.Replication})
		err = nil
	}
	if err == nil && m.source.Dir && files.CodedBlocks > 0 {
		after.Replication, err = LeastReplication(c.j, m.source.Path, after.Replication)
	}
	return weakening(after, files, here.Replication), err
}

// LeastReplication returns the lowest that new files get in the tree of dir, where they get atTop in dir itself.
// That is how few copies its coded files may go back to.
func LeastReplication(j *batch.Job, dir string, atTop int) (int, error) {
	least := atTop
	for rule, err := range j.DFS.StorageRules(j.Ctx, dir) {
		if err != nil {
			return 0, err
		}
		if rule.Dir != dir {
			least = min(least, cmp.Or(rule.Replication, least))
		}
	}
	return least, nil
}

// weakening words how files would be less safe under rule, or is "". usual is the cluster's replication.
func weakening(rule wire.Storage, files wire.StorageSurvey, usual int) string {
	failures := func(n int) string { return text.Count(n, "failure") }
	replaced := min(files.MostCopies, cmp.Or(rule.MaxCopies, wire.MaxReplication))
	keepCopies := rule.Code.IsZero() || files.CodedBlocks == files.Blocks || files.Files == 1 && replaced < files.MostCopies
	if !keepCopies && replaced-1 > rule.Code.Parity {
		return fmt.Sprintf("where the code %v survives %s and replaces %d copies that survive %d", rule.Code, failures(rule.Code.Parity), replaced, replaced-1)
	}
	// A changed code goes through copies, unless those are fewer than new files get.
	asCopies := max(files.FewestCopies, rule.Replication) - 1
	switch enough := min(files.MostParity, usual-1); {
	case !rule.Code.IsZero() && rule.Code.Parity < enough:
		return fmt.Sprintf("where the code %v survives %s instead of %d", rule.Code, failures(rule.Code.Parity), files.MostParity)
	case asCopies < enough:
		return fmt.Sprintf("where coded files turn into copies that survive %s instead of %d", failures(asCopies), files.MostParity)
	}
	return ""
}
