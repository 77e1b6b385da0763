package files

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// summaryJSON is what du and count print with --json.
type summaryJSON struct {
	Path        string `json:"path"`
	Directories int64  `json:"directories"`
	Files       int64  `json:"files"`
	Size        int64  `json:"size"`
	Stored      int64  `json:"stored"`
	// Snapshots is what only they still hold, with replicas counted.
	Snapshots  int64 `json:"snapshots"`
	NamesQuota int64 `json:"names_quota,omitempty"`
	SpaceQuota int64 `json:"space_quota,omitempty"`
}

// summarize totals found, and in its turn prints that as JSON or has show print it.
func (j *job) summarize(q *queue, found item, show func(item, wire.Summary)) {
	emit := func(s wire.Summary) {
		if j.JSON {
			j.PrintJSON(summaryJSON{found.path, s.Directories, s.Files, s.Bytes, s.Stored, s.Kept, s.Quota.Names, s.Quota.Space})
		} else {
			show(found, s)
		}
	}
	switch {
	case !found.Dir:
		q.after(func() { emit(wire.Summary{Files: 1, Bytes: found.Size, Stored: found.Size * int64(found.Replication)}) })
	case found.unmade:
		q.after(func() { emit(wire.Summary{Directories: 1}) })
	default:
		q.start(func() func() {
			summary, err := j.dfs.Summarize(j.ctx, found.path)
			return func() {
				if j.ok(found.shown, err) {
					emit(summary)
				}
			}
		})
	}
}

func duCommand(env *shell.Env) *cobra.Command {
	var sizes sizeStyle
	var totalOnly, header bool
	run := func(j *job, args []string) error {
		table := columns{env: env, gap: "  ", widths: []int{-1, -1}}
		defer table.flush()
		if header && !j.JSON {
			table.add("SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME")
		}
		show := func(found item, s wire.Summary) { table.add(sizes.spell(s.Bytes), sizes.spell(s.Stored), found.shown) }
		var q queue
		for found := range j.each(orHome(args)) {
			if totalOnly || !found.Dir {
				j.summarize(&q, found, show)
				continue
			}
			for child := range j.children(found, j.list(found)) {
				j.summarize(&q, child, show)
			}
		}
		q.wait()
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "du [PATH...]",
		Short: "Show the space that files and directories take",
		Long: `Print the size, the size with all replicas, and the path of each entry of each
PATH.`,
		Example: "  dfsctl du -h /data\n  dfsctl du -s '/user/*'",
	})
	cmd.Flags().BoolVarP(&totalOnly, "summarize", "s", false, "one line for each PATH")
	cmd.Flags().BoolVarP(&sizes.human, "human-readable", "h", false, humanUsage)
	cmd.Flags().BoolVarP(&header, "header", "v", false, "print the columns' names")
	tolerate(cmd, "exclude-snapshots,x")
	return cmd
}

type countOptions struct {
	sizeStyle
	quotas, onlyQuotas, header bool
}

func countCommand(env *shell.Env) *cobra.Command {
	var o countOptions
	cmd := define(env, o.run, &cobra.Command{
		Use:   "count [PATH...]",
		Short: "Count directories, files and bytes",
		Long: `Print the directories, the files, their size and the path of each PATH. A
directory counts itself.`,
		Example: "  dfsctl count -v -h '/user/*'",
	})
	cmd.Flags().BoolVarP(&o.human, "human-readable", "h", false, humanUsage)
	cmd.Flags().BoolVarP(&o.header, "header", "v", false, "print the columns' names")
	cmd.Flags().BoolVarP(&o.quotas, "quotas", "q", false, "print HDFS's quota columns first")
	cmd.Flags().BoolVarP(&o.onlyQuotas, "only-quotas", "u", false, "print only the quota columns")
	tolerate(cmd, "exclude-snapshots,x")
	return cmd
}

func (o *countOptions) run(j *job, args []string) error {
	table := columns{env: j.Env, gap: " ", widths: countColumns(o, []int{12, 15, 15, 15}, []int{12, 12, 18})}
	defer table.flush()
	if o.header && !j.JSON {
		names := countColumns(o, []string{"QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"}, []string{"DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"})
		table.add(append(names, "PATHNAME")...)
	}
	var q queue
	for found := range j.each(orHome(args)) {
		j.summarize(&q, found, func(found item, s wire.Summary) {
			quotas := []string{
				o.limit(s.Quota.Names), o.remaining(s.Quota.Names, s.Directories+s.Files), o.limit(s.Quota.Space), o.remaining(s.Quota.Space, s.Stored+s.Kept),
			}
			cells := countColumns(o, quotas, []string{o.spell(s.Directories), o.spell(s.Files), o.spell(s.Bytes)})
			table.add(append(cells, found.shown)...)
		})
	}
	q.wait()
	return nil
}

func countColumns[T any](o *countOptions, quotas, counts []T) []T {
	switch {
	case o.quotas:
		return append(quotas, counts...)
	case o.onlyQuotas:
		return quotas
	}
	return counts
}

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

func dfCommand(env *shell.Env) *cobra.Command {
	var sizes sizeStyle
	var verbose bool
	run := func(j *job, args []string) error {
		for range j.each(args) { // every path is in the same file system, but has to exist
		}
		settings, err := j.Settings()
		if err != nil {
			return err
		}
		space, err := client.QueryPatiently(j.ctx, j.dfs, wire.GetSpaceUse, &wire.Empty{})
		if !j.ok("", err) {
			return nil
		}
		name := "dfs://" + cmp.Or(settings.Cluster, settings.NameNodes[0])
		if j.JSON {
			j.PrintJSON(spaceJSON{name, space.Capacity, space.Used, space.Available, space.Live, space.Trash, space.Kept, space.SetAside})
			return nil
		}
		percent := math.Round(100 * float64(space.Used) / float64(max(space.Capacity, 1)))
		table := columns{env: env, gap: "  ", widths: []int{-1, 1, 1, 1, 1}}
		table.add("Filesystem", "Size", "Used", "Available", "Use%")
		table.add(name, sizes.spell(space.Capacity), sizes.spell(space.Used), sizes.spell(space.Available), number(int(percent))+"%")
		table.flush()
		if verbose || j.StdoutIsTerminal {
			j.Printf("\nUsed: %s live, %s in the trash, %s in snapshots, %s set aside\n",
				sizes.spell(space.Live), sizes.spell(space.Trash), sizes.spell(space.Kept), sizes.spell(space.SetAside))
		}
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "df [PATH...]",
		Short: "Show the cluster's capacity and free space",
		Long: `Print the DataNodes' space in raw bytes: a file takes its size once for each
replica.`,
		Example: "  dfsctl df -h",
	})
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "say what the used space holds, as on a terminal")
	cmd.Flags().BoolVarP(&sizes.human, "human-readable", "h", false, humanUsage)
	return cmd
}
