package inspect

import (
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/columns"
	"dfsctl/wire"
)

// summaryJSON is what du and count print with --json.
type summaryJSON struct {
	Path        string `json:"path"`
	Directories int64  `json:"directories"`
	Files       int64  `json:"files"`
	Size        int64  `json:"size"`
	Stored      int64  `json:"stored"`
	// Snapshots is what only they still hold, with replicas counted.
	Snapshots int64 `json:"snapshots"`
	// Trash is the same of what was deleted from the tree.
	Trash      int64 `json:"trash"`
	NamesQuota int64 `json:"names_quota,omitempty"`
	SpaceQuota int64 `json:"space_quota,omitempty"`
}

// summarize totals found, and in its turn prints that as JSON or has show print it.
func summarize(j *batch.Job, q *batch.Queue, found batch.Item, show func(batch.Item, wire.Summary)) {
	emit := func(s wire.Summary) {
		if j.JSON {
			j.PrintJSON(summaryJSON{found.Path, s.Directories, s.Files, s.Bytes, s.Stored, s.Kept, s.Trash, s.Quota.Names, s.Quota.Space})
		} else {
			show(found, s)
		}
	}
	switch {
	case found.IsLink():
		q.After(func() { emit(wire.Summary{Files: 1}) })
	case !found.Dir:
		q.After(func() { emit(wire.Summary{Files: 1, Bytes: found.Size, Stored: found.Stored()}) })
	case found.Unmade:
		q.After(func() { emit(wire.Summary{Directories: 1}) })
	default:
		q.Start(func() func() {
			summary, err := j.DFS.Summarize(j.At(found))
			return func() {
				if j.OK(found.Shown, err) {
					emit(summary)
				}
			}
		})
	}
}

// UsageOptions are du's.
type UsageOptions struct {
	columns.Sizes
	TotalOnly, Header bool
	// Trash and Snapshots each add a column.
	Trash, Snapshots bool
}

// row returns the cells of a line, with those of the trash and the snapshots that are wanted.
func (o UsageOptions) row(size, stored, trash, snapshots, path string) []string {
	cells := []string{size, stored}
	if o.Trash {
		cells = append(cells, trash)
	}
	if o.Snapshots {
		cells = append(cells, snapshots)
	}
	return append(cells, path)
}

// Usage prints the space that each of paths, or each entry of it, takes.
func Usage(j *batch.Job, paths []string, o UsageOptions) error {
	j.KeepLinks = true
	if o.Trash {
		if err := j.DFS.RequireLevel2(j.Ctx, "--trash"); err != nil {
			return err
		}
	}
	names := o.row("SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "TRASH", "SNAPSHOTS", "FULL_PATH_NAME")
	table := columns.NewTable(j.Env, "  ", slices.Repeat([]int{-1}, len(names)-1)...)
	defer table.Flush()
	if o.Header && !j.JSON {
		table.Add(names...)
	}
	show := func(found batch.Item, s wire.Summary) {
		trash, snapshots := o.Spell(s.Trash), o.Spell(s.Kept)
		if !found.Dir { // a file's old versions count for its directory
			trash, snapshots = "-", "-"
		}
		table.Add(o.row(o.Spell(s.Bytes), o.Spell(s.Stored), trash, snapshots, found.Shown)...)
	}
	var q batch.Queue
	for found := range j.Each(batch.OrHome(paths)) {
		if o.TotalOnly || !found.Dir {
			summarize(j, &q, found, show)
			continue
		}
		for child := range j.Children(found, j.List(found)) {
			summarize(j, &q, child, show)
		}
		if o.Trash || o.Snapshots { // no entry shows what the directory itself has lost
			summarize(j, &q, found, show)
		}
	}
	q.Wait()
	return nil
}

// CountOptions are count's.
type CountOptions struct {
	columns.Sizes
	Quotas, OnlyQuotas, Header bool
	// Code, if set, gives the erasure code that goes before each path.
	Code func(batch.Item) string
}

// Count prints the directories, files and bytes at and below each of paths.
func Count(j *batch.Job, paths []string, o CountOptions) error {
	j.KeepLinks = true
	table := columns.NewTable(j.Env, " ", countColumns(o, []int{12, 15, 15, 15}, []int{12, 12, 18})...)
	defer table.Flush()
	if o.Header && !j.JSON {
		names := countColumns(o, []string{"QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"}, []string{"DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"})
		if o.Code != nil {
			names = append(names, "ERASURECODING_POLICY")
		}
		table.Add(append(names, "PATHNAME")...)
	}
	var q batch.Queue
	for found := range j.Each(batch.OrHome(paths)) {
		summarize(j, &q, found, func(found batch.Item, s wire.Summary) {
			quotas := []string{
				o.Limit(s.Quota.Names), o.Remaining(s.Quota.Names, s.Names()), o.Limit(s.Quota.Space), o.Remaining(s.Quota.Space, s.Space()),
			}
			cells := countColumns(o, quotas, []string{o.Spell(s.Directories), o.Spell(s.Files), o.Spell(s.Bytes)})
			if o.Code != nil {
				cells = append(cells, o.Code(found))
			}
			table.Add(append(cells, found.Shown)...)
		})
	}
	q.Wait()
	return nil
}

func countColumns[T any](o CountOptions, quotas, counts []T) []T {
	switch {
	case o.Quotas:
		return append(quotas, counts...)
	case o.OnlyQuotas:
		return quotas
	}
	return counts
}
