package inspect

import (
	"cmp"
	"math"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/columns"
)

type spaceJSON struct {
	Filesystem string `json:"filesystem"`
	Size       int64  `json:"size"`
	Used       int64  `json:"used"`
	Available  int64  `json:"available"`
	Live       int64  `json:"live"`
	Trash      int64  `json:"trash"`
	Snapshots  int64  `json:"snapshots"`
	SetAside   int64  `json:"set_aside"`
}

// SpaceOptions are df's.
type SpaceOptions struct {
	columns.Sizes
	// Scheme is that of the URL by which the cluster is named.
	Scheme string
	// Breakdown adds a line that says what the used space holds.
	Breakdown bool
}

// Space prints the cluster's capacity and free space.
func Space(j *batch.Job, paths []string, o SpaceOptions) error {
	for range j.Each(paths) { // every path is in the same file system, but has to exist
	}
	conf, err := j.Settings()
	if err != nil {
		return err
	}
	space, err := j.DFS.SpaceUse(j.Ctx)
	if !j.OK("", err) {
		return nil
	}
	name := o.Scheme + "://" + cmp.Or(conf.Cluster, conf.NameNodes[0])
	if j.JSON {
		j.PrintJSON(spaceJSON{name, space.Capacity, space.Used, space.Available, space.Live, space.Trash, space.Kept, space.SetAside})
		return nil
	}
	percent := math.Round(100 * float64(space.Used) / float64(max(space.Capacity, 1)))
	table := columns.NewTable(j.Env, "  ", -1, 1, 1, 1, 1)
	table.Add("Filesystem", "Size", "Used", "Available", "Use%")
	table.Add(name, o.Spell(space.Capacity), o.Spell(space.Used), o.Spell(space.Available), columns.Number(int(percent))+"%")
	table.Flush()
	if o.Breakdown {
		j.Printf("\nUsed: %s live, %s in the trash, %s in snapshots, %s set aside\n",
			o.Spell(space.Live), o.Spell(space.Trash), o.Spell(space.Kept), o.Spell(space.SetAside))
	}
	return nil
}
