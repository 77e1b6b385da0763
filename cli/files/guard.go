package files

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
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
}

// guardCommand completes a command that makes the change that request gives to each of its directories.
func guardCommand(env *shell.Env, request func() (wire.SetGuardRequest, error), cmd *cobra.Command) *cobra.Command {
	cmd.Args = needs("DIR")
	return define(env, func(j *job, args []string) error {
		change, err := request()
		if err != nil {
			return err
		}
		for found := range j.each(args) {
			change.Path = found.path
			j.ok(found.shown, j.dfs.SetGuard(j.ctx, change))
		}
		return nil
	}, cmd)
}

func always(request wire.SetGuardRequest) func() (wire.SetGuardRequest, error) {
	return func() (wire.SetGuardRequest, error) { return request, nil }
}

// listGuards prints, by path, the wanted directories at or below args, or anywhere without args.
func (j *job) listGuards(args []string, wanted func(wire.GuardedDirectory) bool, show func(wire.GuardedDirectory)) error {
	tops := slices.Collect(j.each(args))
	var all []wire.GuardedDirectory
	for g, err := range j.dfs.Guards(j.ctx) {
		if err != nil {
			return err
		}
		if wanted(g) && (len(args) == 0 || slices.ContainsFunc(tops, func(top item) bool { return within(g.Path, top.path) })) {
			all = append(all, g)
		}
	}
	slices.SortFunc(all, func(a, b wire.GuardedDirectory) int { return cmp.Compare(a.Path, b.Path) })
	for _, g := range all {
		if j.JSON {
			j.PrintJSON(guardJSON{g.Path, g.Protected, g.Quota.Names, g.Used.Names, g.Quota.Space, g.Used.Space})
		} else {
			show(g)
		}
	}
	return nil
}

func protectCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "protect",
		Short: "Keep directories from being deleted or moved",
		Long: `The NameNode refuses to delete or move a protected directory, or any directory
above it, whoever asks. What is inside it can still be changed.`,
	}
	list := func(j *job, args []string) error {
		return j.listGuards(args, func(g wire.GuardedDirectory) bool { return g.Protected }, func(g wire.GuardedDirectory) { j.Printf("%s\n", j.Text(g.Path)) })
	}
	cmd.AddCommand(
		guardCommand(env, always(wire.SetGuardRequest{Protected: new(true)}),
			&cobra.Command{Use: "set DIR...", Short: "Protect directories", Example: "  dfsctl protect set /data '/user/*'"}),
		guardCommand(env, always(wire.SetGuardRequest{Protected: new(false)}),
			&cobra.Command{Use: "clear DIR...", Short: "End the protection of directories, as an administrator"}),
		define(env, list, &cobra.Command{Use: "ls [PATH...]", Short: "List the protected directories"}),
	)
	return cmd
}

func quotaCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "quota",
		Short: "Limit the names and the space under a directory",
		Long: `A quota of names counts files and directories, the directory itself included. A
quota of space counts every replica, and what only snapshots still hold.`,
	}
	cmd.AddCommand(quotaSetCommand(env), quotaClearCommand(env), quotaLsCommand(env))
	return cmd
}

func quotaSetCommand(env *shell.Env) *cobra.Command {
	var names int64
	var space string
	cmd := &cobra.Command{
		Use: "set DIR...", Short: "Set quotas, as an administrator",
		Example: "  dfsctl quota set /user/ann --names 100000 --space 2T",
	}
	cmd.Flags().Int64Var(&names, "names", 0, "allow `N` files and directories")
	cmd.Flags().StringVar(&space, "space", "", "allow `SIZE` bytes, replicas counted")
	return guardCommand(env, func() (request wire.SetGuardRequest, err error) {
		if cmd.Flags().Changed("names") {
			request.Names = &names
		}
		if cmd.Flags().Changed("space") {
			request.Space = new(int64)
			if *request.Space, err = text.ParseSize(space); err != nil {
				return request, shell.Usagef("--space: %v", err)
			}
		}
		switch {
		case request.Names == nil && request.Space == nil:
			err = shell.Usagef("give --names, --space or both")
		case request.Names != nil && names < 1, request.Space != nil && *request.Space < 1:
			err = shell.Usagef("a quota is at least 1; to remove one, use `dfsctl quota clear`")
		}
		return request, err
	}, cmd)
}

func quotaClearCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "clear DIR...", Short: "Remove quotas, as an administrator"}
	names := cmd.Flags().Bool("names", false, "only the quota of names")
	space := cmd.Flags().Bool("space", false, "only the quota of space")
	return guardCommand(env, func() (request wire.SetGuardRequest, _ error) {
		if *names || !*space {
			request.Names = new(int64)
		}
		if *space || !*names {
			request.Space = new(int64)
		}
		return request, nil
	}, cmd)
}

func quotaLsCommand(env *shell.Env) *cobra.Command {
	var sizes sizeStyle
	cmd := define(env, func(j *job, args []string) error {
		table := columns{env: env, gap: "  ", widths: []int{1, 1, 1, 1}}
		defer table.flush()
		if !j.JSON {
			table.add("NAMES", "NAMES_QUOTA", "SPACE", "SPACE_QUOTA", "PATH")
		}
		return j.listGuards(args, func(g wire.GuardedDirectory) bool { return g.Quota != wire.Quota{} }, func(g wire.GuardedDirectory) {
			table.add(number(g.Used.Names), sizeStyle{}.limit(g.Quota.Names), sizes.spell(g.Used.Space), sizes.limit(g.Quota.Space), g.Path)
		})
	}, &cobra.Command{Use: "ls [PATH...]", Short: "List the quotas and their use"})
	cmd.Flags().BoolVarP(&sizes.human, "human-readable", "h", false, humanUsage)
	return cmd
}

// limit and remaining spell a quota as HDFS does.
func (s sizeStyle) limit(quota int64) string {
	if quota == 0 {
		return "none"
	}
	return s.spell(quota)
}

func (s sizeStyle) remaining(quota, used int64) string {
	switch {
	case quota == 0:
		return "inf"
	case used > quota:
		return "-" + s.spell(used-quota)
	}
	return s.spell(quota - used)
}
