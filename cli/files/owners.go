package files

import (
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/perm"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// recursiveFlag adds -R, and returns how deep the command is to go.
func recursiveFlag(cmd *cobra.Command) (maxDepth func() int) {
	recursive := cmd.Flags().BoolP("recursive", "R", false, "change everything in a directory too")
	return func() int {
		if *recursive {
			return anyDepth
		}
		return 0
	}
}

func chmodCommand(env *shell.Env) *cobra.Command {
	var maxDepth func() int
	var removed string // the letters of a mode such as -w, which reads as flags
	run := func(j *job, args []string) error {
		if removed != "" {
			args = append([]string{"-" + removed}, args...)
		}
		if err := needs("MODE", "PATH")(nil, args); err != nil {
			return shell.Usage(err)
		}
		change, err := perm.Parse(args[0])
		if err != nil {
			return shell.Usage(err)
		}
		if _, err := perm.Parse(args[1]); err == nil && removed != "" {
			return shell.Usagef("both %s and %s are modes; -R is the flag for recursion", args[0], args[1])
		}
		j.changeAll(args[1:], maxDepth(), func(found item) *wire.Attributes {
			return &wire.Attributes{Mode: new(change(found.Mode, found.Dir))}
		}, nil)
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "chmod MODE PATH...",
		Short: "Change permissions",
		Long: `MODE is octal, such as 640 or 1777, or clauses such as u+rwX,go-w. A clause that
names none of u, g and o means all of them. X is x for directories, and for
files that have an x already.`,
		Example: "  dfsctl chmod 1777 /tmp\n  dfsctl chmod -R g+rwX,o= /team",
	})
	maxDepth = recursiveFlag(cmd)
	for letter := range strings.SplitSeq("rwxXt", "") {
		cmd.Flags().BoolFuncP("without-"+letter, letter, "", func(string) error {
			removed += letter
			return nil
		})
		cmd.Flags().Lookup("without-" + letter).Hidden = true
	}
	return cmd
}

func chownCommand(env *shell.Env) *cobra.Command {
	return ownerCommand(env, func(text string) wire.Attributes {
		owner, group, _ := strings.Cut(text, ":")
		return wire.Attributes{Owner: owner, Group: group}
	}, &cobra.Command{
		Use:     "chown [OWNER][:GROUP] PATH...",
		Short:   "Change owners, groups or both",
		Example: "  dfsctl chown -R ann:dev /user/ann",
		Args:    needs("OWNER", "PATH"),
	})
}

func chgrpCommand(env *shell.Env) *cobra.Command {
	return ownerCommand(env, func(text string) wire.Attributes { return wire.Attributes{Group: text} }, &cobra.Command{
		Use:     "chgrp GROUP PATH...",
		Short:   "Change groups",
		Example: "  dfsctl chgrp -R dev /team",
		Args:    needs("GROUP", "PATH"),
	})
}

func ownerCommand(env *shell.Env, parse func(string) wire.Attributes, cmd *cobra.Command) *cobra.Command {
	maxDepth := recursiveFlag(cmd)
	return define(env, func(j *job, args []string) error {
		attributes := parse(args[0])
		// A slash means that the name was left out, and a path has taken its place.
		if names := attributes.Owner + attributes.Group; names == "" || strings.ContainsAny(names, "/:") {
			return shell.Usagef("%q does not name an owner or a group", args[0])
		}
		j.changeAll(args[1:], maxDepth(), func(item) *wire.Attributes { return &attributes }, nil)
		return nil
	}, cmd)
}
