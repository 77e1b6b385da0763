package cert

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// askTimeout is short, because the list is of use without a cluster.
const askTimeout = 2 * time.Second

type certificateJSON struct {
	Name    string    `json:"name"`
	Role    wire.Role `json:"role"`
	Groups  []string  `json:"groups"`
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires"`
}

func describe(h wire.Holder) certificateJSON {
	return certificateJSON{h.Name, h.Role, append([]string{}, h.Groups...), h.Serial.Time(), h.Expires}
}

type listedJSON struct {
	certificateJSON
	State string `json:"state"`
	// Revoked is absent if the cluster did not say.
	Revoked *bool `json:"revoked,omitempty"`
}

func listCommand(env *shell.Env, authorityDir *string) *cobra.Command {
	return &cobra.Command{
		Use:     "ls --ca DIR",
		Aliases: []string{"list"},
		Short:   "List the certificates that an authority has issued",
		Long: `List the certificates that an authority has issued. Each is valid, expiring (within 30 days),
expired or revoked. Only the cluster knows what is revoked, and tells only an administrator.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("timeout") {
				env.Timeout = askTimeout
			}
			return list(cmd.Context(), env, *authorityDir)
		},
	}
}

func list(ctx context.Context, env *shell.Env, authorityDir string) error {
	a, err := readAuthority(authorityDir)
	if err != nil {
		return err
	}
	all, err := a.issued()
	if err != nil {
		return err
	}
	revoked, unknown := a.revocations(ctx, env)
	if unknown != nil {
		env.Warnf("some of these may be revoked, but the cluster did not say: %v", unknown)
	}
	rows := [][]string{{"NAME", "ROLE", "GROUPS", "ISSUED", "EXPIRES", "STATE"}}
	for _, holder := range all {
		ended := revoked.Ends(holder.Name, holder.Serial)
		c := listedJSON{certificateJSON: describe(holder), State: stateOf(time.Until(holder.Expires), ended)}
		if unknown == nil {
			c.Revoked = &ended
		}
		if env.JSON {
			env.PrintJSON(c)
		}
		groups := cmp.Or(strings.Join(c.Groups, ","), "-")
		rows = append(rows, []string{c.Name, string(c.Role), groups, c.Issued.Format(time.DateTime), c.Expires.Local().Format(time.DateOnly), c.State})
	}
	if !env.JSON {
		env.PrintTable(rows)
	}
	return nil
}

func stateOf(left time.Duration, revoked bool) string {
	switch {
	case revoked:
		return "revoked"
	case left <= 0:
		return "expired"
	case left < wire.ExpiryNotice:
		return "expiring"
	}
	return "valid"
}

func (a *authority) revocations(ctx context.Context, env *shell.Env) (wire.Revocations, error) {
	if err := a.checkCluster(env); err != nil {
		return nil, err
	}
	cluster, err := env.Client()
	if err != nil {
		return nil, err
	}
	reply, err := client.Query(ctx, cluster, wire.ListRevocations, &wire.Empty{})
	return reply.Revoked, err
}
