// Package policy changes the settings that a running cluster keeps.
package policy

import (
	"cmp"
	"context"

	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Change applies KEY=VALUE assignments to a cluster's policy, keeping what others change meanwhile.
func Change(ctx context.Context, cluster *client.Client, assignments ...string) error {
	return cluster.UpdatePolicy(ctx, func(policy *wire.Policy) error {
		wanted := settings.Default()
		wanted.Policy = *policy
		err := wanted.Assign(assignments)
		*policy = wanted.Policy
		return shell.Usage(cmp.Or(err, policy.Check()))
	})
}
