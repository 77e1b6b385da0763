// Package storage has `dfsctl storage`.
package storage

import (
	"strconv"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/storagerules"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// Command returns `dfsctl storage`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "storage", Short: "Choose a directory's replication, erasure code and tier"}
	cmd.AddCommand(setCommand(env), batch.Command(env, get, &cobra.Command{
		Use: "get PATH...", Short: "Show what is in force, and the directories that it comes from", Args: cobra.MinimumNArgs(1),
	}), clearCommand(env), batch.Command(env, status, &cobra.Command{
		Use: "status [PATH]", Short: "Show the rules, the space saved, the work left and what blocks it", Args: cobra.MaximumNArgs(1),
	}), batch.Command(env, await, &cobra.Command{
		Use: "wait PATH...", Short: "Wait until the files are stored as their rules say", Args: cobra.MinimumNArgs(1),
		Long: `Wait until the cluster has nothing left to code, copy or move in PATH. Blocks
that are too young, too small or still being written are not waited for.

The exit code is 1 if the work is blocked, and 3 after --timeout without progress.`,
	}))
	return cmd
}

func setCommand(env *shell.Env) *cobra.Command {
	var rule wire.StorageRule
	cmd := batch.Command(env, func(j *batch.Job, dirs []string) error {
		if rule.Fields == 0 {
			return shell.Usagef("give --replication, --code, --after or --tier")
		}
		if err := rule.Check(); err != nil {
			return shell.Usage(err)
		}
		return apply(j, dirs, storagerules.Change{Set: rule})
	}, &cobra.Command{
		Use: "set DIR... [--replication N] [--code K+M|none] [--after AGE] [--tier TIER]", Short: "Say how the files below a directory are stored",
		Long: `Set the parts of DIR's storage rule that the flags name, and leave its others.
Each part is inherited on its own. The code and the tier also apply to the files
that are there already, which are converted in the background.

A change asks first if files would survive fewer failures, or take far more space.`,
		Example: "  dfsctl storage set /data --code 6+3 --after 1d\n  dfsctl storage set /data/hot --code none --tier ssd\n  dfsctl storage set /scratch --replication 2",
		Args:    cobra.MinimumNArgs(1),
	})
	field := func(field wire.StorageFields, usage string, read func(string) error) {
		cmd.Flags().Func(field.String(), usage, func(typed string) error {
			rule.Fields |= field
			return read(typed)
		})
	}
	field(wire.StorageReplication, "give new files `N` copies", func(typed string) (err error) {
		if rule.Replication, err = strconv.Atoi(typed); err != nil {
			return wire.Invalid.Errorf("%q is not a number such as 3", typed)
		}
		return wire.CheckReplication(rule.Replication)
	})
	field(wire.StorageCode, "store each block as `K+M` fragments, of which any M may be lost; none means copies", func(typed string) (err error) {
		rule.Code, err = wire.ParseErasureCode(typed)
		return err
	})
	field(wire.StorageTier, "keep blocks on the DataNodes of `TIER`, such as ssd, disk or archive", func(typed string) (err error) {
		rule.Tier, err = wire.ParseTier(typed)
		return err
	})
	field(wire.StorageAfter, "apply the code and the tier to a block only at this `AGE`, such as 1d; 0 means at once", func(typed string) (err error) {
		rule.After, err = text.ParseDuration(typed)
		return err
	})
	_ = cmd.RegisterFlagCompletionFunc("code", cobra.FixedCompletions([]string{"3+2", "6+3", "10+4", "none"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

func clearCommand(env *shell.Env) *cobra.Command {
	only := map[wire.StorageFields]*bool{}
	cmd := batch.Command(env, func(j *batch.Job, dirs []string) error {
		var fields wire.StorageFields
		for field, given := range only {
			if *given {
				fields |= field
			}
		}
		if fields == 0 {
			fields = wire.AllStorageFields
		}
		return apply(j, dirs, storagerules.Change{Clear: fields})
	}, &cobra.Command{
		Use: "clear DIR...", Short: "Have a directory inherit its storage again", Args: cobra.MinimumNArgs(1),
		Long: `Remove DIR's storage rule, or only the parts that the flags name. Coded files go
back to copies unless DIR inherits a code, and then need more space.`,
	})
	for field := range wire.AllStorageFields.Each {
		only[field] = cmd.Flags().Bool(field.String(), false, "clear what set --"+field.String()+" has set")
	}
	return cmd
}

func apply(j *batch.Job, dirs []string, change storagerules.Change) error {
	return change.Apply(j, dirs, func(dir batch.Item, rules wire.StorageReply) {
		j.Announce(describeInForce(dir.Path, rules), "In %s, %s", dir.Shown, text.Storage(rules.InForce()))
	})
}
