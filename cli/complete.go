package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/wire/client"
)

// completionTimeout is how long a person at a prompt is kept waiting for a cluster.
const completionTimeout = 500 * time.Millisecond

// addCompletions lets a shell complete the names that only a cluster knows. The file commands have their own.
func addCompletions(env *shell.Env, root *cobra.Command) {
	find := func(path string) *cobra.Command {
		cmd, rest, _ := root.Find(strings.Fields(path))
		if len(rest) > 0 {
			panic("no command " + path)
		}
		return cmd
	}
	arguments := func(complete cobra.CompletionFunc, paths ...string) {
		for _, path := range paths {
			find(path).ValidArgsFunction = complete
		}
	}
	flags := func(complete cobra.CompletionFunc, path string, names ...string) {
		for _, name := range names {
			if err := find(path).RegisterFlagCompletionFunc(name, complete); err != nil {
				panic(err)
			}
		}
	}
	arguments(find("ls").ValidArgsFunction, "audit", "fsck", "lease recover", "placement set", "placement get", "placement clear")
	arguments(completeNames(env, dataNodeNames), "node show", "node forget", "node adopt", "node decommission", "node recommission", "node maintenance")
	arguments(completeNames(env, dataNodeNames, memberNames), "node wait", "node ok-to-stop")
	arguments(completeNames(env, memberNames), "ha remove", "ha replace")
	arguments(completePolicy, "config set")
	flags(completeNames(env, memberNames), "ha failover", "to", "from")
	flags(completeNames(env, tierNames), "storage set", "tier")
}

// nameSource returns as many names as it has learnt when ctx ends. A prompt is no place for an error.
type nameSource func(context.Context, *client.Client) []string

func dataNodeNames(ctx context.Context, cluster *client.Client) (names []string) {
	nodes, _ := cluster.AllNodes(ctx)
	for _, node := range nodes {
		names = append(names, string(node.Name))
	}
	return names
}

func tierNames(ctx context.Context, cluster *client.Client) (names []string) {
	nodes, _ := cluster.AllNodes(ctx)
	for _, node := range nodes {
		names = append(names, string(node.Tier.OrDefault()))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func memberNames(ctx context.Context, cluster *client.Client) (names []string) {
	group, _ := cluster.Members(ctx)
	for _, member := range group {
		names = append(names, string(member.Name))
	}
	return names
}

func completeNames(env *shell.Env, sources ...nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		env.Quiet = true
		if cluster, err := env.Client(); err == nil {
			for _, source := range sources {
				names = append(names, source(ctx, cluster)...)
			}
		}
		return slices.DeleteFunc(names, func(name string) bool {
			return !strings.HasPrefix(name, typed) || slices.Contains(given, name)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

func completePolicy(_ *cobra.Command, _ []string, typed string) (keys []string, _ cobra.ShellCompDirective) {
	for _, key := range settings.Default().Keys() {
		if key.Scope != settings.Local && strings.HasPrefix(key.Name, typed) {
			keys = append(keys, cobra.CompletionWithDesc(key.Name+"=", key.Meaning))
		}
	}
	return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
