package storagerules

import (
	"cmp"
	"fmt"
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// weigh returns the change with the most copies that its code is to replace, and words what it costs.
func (c Change) weigh(j *batch.Job, dir batch.Item, rules wire.StorageReply) (Change, []string, error) {
	before, after := rules.InForce(), c.appliedTo(rules).InForce()
	setsCode := c.Set.Fields&wire.StorageCode != 0 && !after.Code.IsZero()
	if !setsCode && after.Code == before.Code && after.MaxCopies == before.MaxCopies && after.Replication >= before.Replication {
		return c, nil, nil
	}
	files, err := survey(j, dir.Path)
	if err != nil {
		return c, nil, err
	}
	least, err := change.LeastReplication(j, rules.Dir, after.Replication)
	if err != nil {
		return c, nil, err
	}
	cluster, err := j.DFS.Status(j.Ctx)
	if setsCode {
		// Files with more copies that are moved in later keep them, since nobody was asked about those.
		c.Set.MaxCopies = max(after.Code.Parity+1, files.MostCopies, after.Replication)
		after.MaxCopies = c.Set.MaxCopies
	}
	costs := []string{loss(dir.Shown, before, after, files, rules.Replication, least), growth(dir.Shown, before, after, files, cluster.Space.Available)}
	return c, slices.DeleteFunc(costs, func(cost string) bool { return cost == "" }), err
}

// loss words how the files in dir would be less safe, or is "". usual is the cluster's replication, and least the lowest in the tree.
func loss(dir string, before, after wire.Storage, files wire.StorageSurvey, usual, least int) string {
	failures := func(n int) string { return text.Count(n, "failure") }
	replaced := func(s wire.Storage) int {
		return min(max(files.MostCopies, after.Replication), cmp.Or(s.MaxCopies, wire.MaxReplication))
	}
	// A block with fewer copies than new files get keeps its fragments.
	asCopies := max(files.FewestCopies, least) - 1
	survives := cmp.Or(after.Code.Parity, asCopies)
	converts, enough := after.Code != before.Code && files.CodedBlocks > 0, min(files.MostParity, usual-1)
	switch {
	case !after.Code.IsZero() && replaced(after)-1 > survives && (after.Code != before.Code || replaced(after) > replaced(before)):
		return fmt.Sprintf("code the files in %s as %v, which survives %s where their %d copies survive %d", dir, after.Code, failures(survives), replaced(after), replaced(after)-1)
	case converts && survives < enough:
		return fmt.Sprintf("leave coded files in %s able to survive %s instead of %d", dir, failures(survives), files.MostParity)
	case after.Replication < before.Replication && files.Files > 0:
		return fmt.Sprintf("lower the replication of new files in %s from %d to %d, so that they survive %s instead of %d",
			dir, before.Replication, after.Replication, failures(after.Replication-1), before.Replication-1)
	case converts && asCopies < enough:
		return fmt.Sprintf("turn coded files in %s into copies that survive %s instead of %d, until they are coded as %v", dir, failures(asCopies), files.MostParity, after.Code)
	}
	return ""
}

// growth words how the files in dir would take more space than was likely meant, or is "".
func growth(dir string, before, after wire.Storage, files wire.StorageSurvey, free int64) string {
	switch code := after.Code; {
	case code == before.Code:
	case code.Parity > code.Data:
		return fmt.Sprintf("store the files in %s in %.2f times their size, because %v means %d fragments of data and %d of parity",
			dir, float64(code.Fragments())/float64(code.Data), code, code.Data, code.Parity)
	case code.IsZero() && files.Saved > free/2:
		return fmt.Sprintf("take up to %s more for copies of the coded files in %s, where the cluster has %s free and writes fail once it is full",
			text.Size(files.Saved), dir, text.Size(free))
	}
	return ""
}
