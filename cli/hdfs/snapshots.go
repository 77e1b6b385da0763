package hdfs

import (
	"cmp"
	"sync"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/internal/snapshots"
	"dfsctl/cli/shell"
	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func createSnapshot(c *call, j *batch.Job) error {
	if len(c.operands) == 1 {
		return snapshots.Create(j, c.operands[0], nil)
	}
	return snapshots.Create(j, c.operands[0], &c.operands[1])
}

func deleteSnapshot(c *call, j *batch.Job) error {
	name := c.operands[1]
	return c.changeSnapshot(j, "Deleted snapshot "+name, func(dir string) error { return snapshots.Delete(j, dir, name) })
}

func renameSnapshot(c *call, j *batch.Job) error {
	from, to := c.operands[1], c.operands[2]
	return c.changeSnapshot(j, "Renamed snapshot "+from+" to "+to, func(dir string) error { return snapshots.Rename(j, dir, from, to) })
}

func (c *call) changeSnapshot(j *batch.Job, done string, work func(dir string) error) error {
	dir, err := c.Path(c.operands[0])
	if err != nil {
		return err
	}
	url, err := c.property("fs.defaultFS")
	if err != nil {
		return err
	}
	if err = work(c.operands[0]); err == nil && j.Succeeded() {
		c.say("%s under %s%s", done, url, dir)
	}
	return err
}

// allowSnapshot only checks its directory, since every directory allows them.
func allowSnapshot(c *call) error {
	dir, err := c.Path(c.operands[0])
	if err != nil {
		return err
	}
	switch status, err := c.stat(dir); {
	case err != nil:
		return err
	case !status.Dir:
		return wire.NotDirectory.At(c.operands[0])
	}
	c.say("Allowing snapshot on %s succeeded", c.operands[0])
	return nil
}

var snapshotDiff = &tool{name: "snapshotDiff", short: "List what changed between snapshots, spelled as in HDFS", only: &verb{
	synopsis: "DIR FROM TO", run: onPaths(diffSnapshots),
}}

func diffSnapshots(c *call, j *batch.Job) error {
	var names, titles [2]string
	for i, typed := range c.operands[1:] {
		names[i] = cmp.Or(semantics.SnapshotName(typed), snapshots.Current)
		if titles[i] = "snapshot " + names[i]; names[i] == snapshots.Current {
			titles[i] = "current directory"
		}
	}
	heading := sync.OnceFunc(func() {
		c.say("Difference between %s and %s under directory %s:", titles[0], titles[1], c.operands[0])
	})
	err := snapshots.Diff(j, c.operands[0], names[0], names[1], func(d client.Difference) {
		heading()
		snapshots.PrintDifference(c.Env, d)
	})
	if err == nil && j.Succeeded() {
		heading()
		c.say("")
	}
	return err
}

var lsSnapshottableDir = &tool{name: "lsSnapshottableDir", short: "List the directories that have snapshots, spelled as in HDFS", only: &verb{
	run: onPaths(listSnapshotted),
}}

func listSnapshotted(c *call, j *batch.Job) error {
	dirs, err := semantics.New(j.DFS, "").Snapshotted(j.Ctx)
	if !j.OK("/", err) {
		return nil
	}
	for _, dir := range dirs {
		s := dir.Status
		c.say("d%s 0 %s %s 0 %s %d %d %s", perm.Symbolic(s.Mode), s.Owner, s.Group, shell.Minute(s.ModTime), dir.Snapshots, wire.MaxSnapshots, dir.Path)
	}
	return nil
}
