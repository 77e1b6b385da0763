package files

import (
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func snapshotCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Freeze a directory's tree, to read it later as it was",
		Long: `A snapshot is read at DIR/.snapshot/NAME with the usual commands, and never
changes. Taking one is instant and copies nothing.`,
	}
	cmd.AddCommand(
		ofDirectory(env, (*job).createSnapshot, &cobra.Command{
			Use: "create DIR [NAME]", Short: "Take a snapshot, named by the time unless given a NAME", Args: cobra.RangeArgs(1, 2),
			Example: "  dfsctl snapshot create /data monday\n  dfsctl cp /data/.snapshot/monday/lost.csv /data/",
		}),
		define(env, (*job).listSnapshots, &cobra.Command{
			Use: "ls [PATH]", Short: "List the snapshots at and below PATH, oldest first", Args: cobra.MaximumNArgs(1),
		}),
		ofDirectory(env, (*job).diffSnapshots, &cobra.Command{
			Use: "diff DIR FROM [TO]", Short: "List what changed between two snapshots, or since one", Args: cobra.RangeArgs(2, 3),
			Long: `Mark what was created with +, deleted with -, modified with M and renamed with R.
FROM or TO may be "." for the directory as it is now, which is the default for TO.`,
			Example: "  dfsctl snapshot diff /data monday tuesday",
		}),
		ofDirectory(env, func(j *job, dir item, names []string) error {
			return j.dfs.RenameSnapshot(j.ctx, dir.path, names[0], names[1])
		}, &cobra.Command{Use: "rename DIR OLD NEW", Short: "Rename a snapshot", Args: cobra.ExactArgs(3)}),
		ofDirectory(env, func(j *job, dir item, names []string) error {
			for _, name := range names {
				j.ok(dir.shown, j.dfs.DeleteSnapshot(j.ctx, dir.path, name))
			}
			return nil
		}, &cobra.Command{Use: "rm DIR NAME...", Short: "Destroy snapshots, and free what only they hold", Args: needs("DIR", "NAME")}),
	)
	return cmd
}

// ofDirectory completes a command whose first argument is one directory, and whose others name its snapshots.
func ofDirectory(env *shell.Env, run func(j *job, dir item, names []string) error, cmd *cobra.Command) *cobra.Command {
	return define(env, func(j *job, args []string) error {
		if dir, err := j.matchOne(args[0]); j.argumentOK(args[0], err) {
			j.ok(dir.shown, run(j, dir, args[1:]))
		}
		return nil
	}, cmd)
}

type snapshotJSON struct {
	Path    string          `json:"path"`
	Dir     string          `json:"dir"`
	Name    string          `json:"name"`
	Created shell.Timestamp `json:"created"`
}

func describeSnapshot(s wire.Snapshot) snapshotJSON {
	return snapshotJSON{s.Path(), s.Dir, s.Name, shell.Timestamp(s.Created)}
}

func (j *job) createSnapshot(dir item, names []string) error {
	now := time.Now()
	s := wire.Snapshot{Dir: dir.path, Name: now.UTC().Format("s20060102-150405.000"), Created: wire.TimeOf(now)}
	if len(names) > 0 {
		s.Name = names[0]
	}
	err := j.dfs.CreateSnapshot(j.ctx, s.Dir, s.Name)
	if err == nil {
		j.Announce(describeSnapshot(s), "Created snapshot %s", s.Path())
	}
	return err
}

func (j *job) listSnapshots(args []string) error {
	table := columns{env: j.Env, gap: "  ", widths: []int{-1, -1}}
	defer table.flush()
	if len(args) == 0 {
		args = []string{"/"}
	}
	for top := range j.each(args) {
		if !j.JSON {
			table.add("CREATED", "NAME", "PATH")
		}
		for s, err := range j.dfs.Snapshots(j.ctx, top.path) {
			switch {
			case !j.ok(top.shown, err):
			case j.JSON:
				j.PrintJSON(describeSnapshot(s))
			default:
				table.add(shell.Minute(s.Created), s.Name, s.Path())
			}
		}
	}
	return nil
}

type differenceJSON struct {
	Change client.DiffKind `json:"change"`
	Path   string          `json:"path"`
	To     string          `json:"to,omitempty"`
	Type   string          `json:"type"`
}

var diffMarks = map[client.DiffKind]string{client.Created: "+", client.Deleted: "-", client.Modified: "M", client.Renamed: "R"}

func (j *job) diffSnapshots(dir item, names []string) error {
	states := [2]string{dir.path, dir.path}
	for i, name := range names {
		if name == "." {
			continue
		}
		if err := wire.CheckSnapshotName(name); err != nil {
			return err
		}
		states[i] = wire.Snapshot{Dir: dir.path, Name: name}.Path()
	}
	differences, err := j.dfs.Diff(j.ctx, states[0], states[1])
	relative := func(path string) string {
		if path == "." {
			return path
		}
		return "./" + j.Text(path)
	}
	for _, d := range differences {
		switch {
		case j.JSON:
			j.PrintJSON(differenceJSON{d.Kind, d.Path, d.To, shell.FileType(d.Dir)})
		case d.Kind == client.Renamed:
			j.Printf("R\t%s -> %s\n", relative(d.Path), relative(d.To))
		default:
			j.Printf("%s\t%s\n", diffMarks[d.Kind], relative(d.Path))
		}
	}
	j.ok("", err) // the error names the snapshot
	return nil
}
