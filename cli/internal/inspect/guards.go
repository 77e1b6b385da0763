package inspect

import (
	"cmp"
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/wire"
)

type guardJSON struct {
	Path      string `json:"path"`
	Protected bool   `json:"protected"`
	// A quota of 0 is none.
	NamesQuota int64 `json:"names_quota"`
	NamesUsed  int64 `json:"names_used"`
	SpaceQuota int64 `json:"space_quota"`
	SpaceUsed  int64 `json:"space_used"`
	// TrashUsed may be as much again as SpaceQuota.
	TrashUsed int64 `json:"trash_used"`
}

// Guards prints, by path, the wanted directories with a quota or protection at or below args, or
// anywhere without args. Without --json, show prints each.
func Guards(j *batch.Job, args []string, wanted func(wire.GuardedDirectory) bool, show func(wire.GuardedDirectory)) error {
	var tops []string
	for top := range j.Each(args) {
		if end, err := j.DFS.Resolve(j.Ctx, top.Path); j.OK(top.Shown, err) {
			tops = append(tops, end)
		}
	}
	var all []wire.GuardedDirectory
	for g, err := range j.DFS.Guards(j.Ctx) {
		if err != nil {
			return err
		}
		if wanted(g) && (len(args) == 0 || slices.ContainsFunc(tops, func(top string) bool { return wire.Within(g.Path, top) })) {
			all = append(all, g)
		}
	}
	slices.SortFunc(all, func(a, b wire.GuardedDirectory) int { return cmp.Compare(a.Path, b.Path) })
	for _, g := range all {
		if j.JSON {
			j.PrintJSON(guardJSON{g.Path, g.Protected, g.Quota.Names, g.Used.Names, g.Quota.Space, g.Used.Space, g.Trash})
		} else {
			show(g)
		}
	}
	return nil
}
