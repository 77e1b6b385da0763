// Package cert has `dfsctl cert`.
package cert

import (
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Command returns `dfsctl cert`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "cert", Short: "Issue, list, renew and revoke the credentials of users and nodes, and replace the authority"}
	var authorityDir string
	cmd.AddCommand(initCommand(env, &authorityDir), issueCommand(env, &authorityDir), listCommand(env, &authorityDir), renewCommand(env, &authorityDir),
		replaceCommand(env, &authorityDir), retireCommand(env, &authorityDir))
	for _, verb := range cmd.Commands() {
		verb.Flags().StringVar(&authorityDir, "ca", "", "the authority's `DIR`")
		_ = verb.MarkFlagRequired("ca") // fails only for a flag that is not there
	}
	cmd.AddCommand(revokeCommand(env))
	return cmd
}

func initCommand(env *shell.Env, authorityDir *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init --ca DIR",
		Short: "Make the authority of a new cluster",
		Long: `Make the certificate authority of a new cluster, which signs the certificates of
all its users and nodes. Whoever can read DIR can join the cluster as anyone.

Settings given with --set are kept in DIR/` + authority.SharedFile + `, and go into every
folder that is issued. Without namenodes, the cluster is taken to be on this
machine.`,
		Example: "  dfsctl cert init --ca ca --set namenodes=nn1.example.com --set cluster=prod",
	}
	return env.Define(func(j *shell.Job, _ []string) error {
		assignments := append([]string{"namenodes=" + settings.Loopback}, j.Assignments...)
		if err := authority.Init(*authorityDir, assignments); err != nil {
			return err
		}
		j.Announce(map[string]string{"ca": *authorityDir}, "Made an authority in %s. Keep it private, and keep a copy.", *authorityDir)
		j.Infof("Next: dfsctl cert issue namenode nn1 --ca %s --out nn1", *authorityDir)
		return nil
	}, cmd)
}

func issueCommand(env *shell.Env, authorityDir *string) *cobra.Command {
	var (
		who            wire.Identity
		admin, monitor bool
		out            string
	)
	var kinds []string
	for _, role := range []wire.Role{wire.RoleUser, wire.RoleDataNode, wire.RoleNameNode, wire.RoleJournalNode, wire.RoleCheckpointNode, wire.RoleGateway} {
		kinds = append(kinds, string(role))
	}
	cmd := &cobra.Command{
		Use:   "issue " + strings.Join(kinds, "|") + " NAME --ca DIR --out DIR",
		Short: "Write a folder that a user or a node can run with",
		Long: `Write a folder with a certificate, its key, and ` + authority.ClientFile + ` for a user or
` + authority.NodeFile + ` for a node. The folder can be copied to another host. Settings given
with --set go into its file.`,
		Example: `  dfsctl cert issue user ann --group dev --ca ca --out ann
  dfsctl cert issue user nagios --monitor --ca ca --out nagios
  dfsctl cert issue gateway gw1 --host gw1.example.com --ca ca --out gw1 --set listen=:14000
  dfsctl cert issue datanode dn1 --ca ca --out dn1 --set listen=10.0.0.11:9866 --set volumes=/disk1,/disk2`,
		ValidArgs: kinds,
		Args: cobra.MatchAll(cobra.ExactArgs(2), func(cmd *cobra.Command, args []string) error {
			return cobra.OnlyValidArgs(cmd, args[:1])
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "the `DIR` to write")
	cmd.Flags().StringSliceVar(&who.Groups, "group", nil, "a `GROUP` that the user is in; may be repeated")
	cmd.Flags().StringSliceVar(&who.Hosts, "host", nil, "a `NAME` or address at which HTTPS clients reach a gateway; may be repeated")
	cmd.Flags().BoolVar(&admin, "admin", false, "make the user an administrator, who passes every permission check")
	cmd.Flags().BoolVar(&monitor, "monitor", false, "let the user see the cluster's health, and nothing else")
	_ = cmd.MarkFlagRequired("out") // fails only for a flag that is not there
	return env.Define(func(j *shell.Job, args []string) error {
		switch who.Role, who.Name = wire.Role(args[0]), args[1]; {
		case who.Role != wire.RoleUser && (admin || monitor):
			return shell.Usagef("--admin and --monitor are for users, not for a %s", who.Role)
		case admin && monitor:
			return shell.Usagef("give --admin or --monitor, not both")
		case admin:
			who.Role = wire.RoleAdmin
		case monitor:
			who.Role = wire.RoleMonitor
		}
		a, err := authority.Open(*authorityDir)
		if err != nil {
			return err
		}
		if err := checkMaySign(j, a); err != nil {
			return err
		}
		if err := checkNoWiderCertificate(j, a, who); err != nil {
			return err
		}
		file, err := authority.Issue(*authorityDir, who, out, j.Assignments)
		if err != nil {
			return err
		}
		j.Announce(map[string]string{"name": who.Name, "role": string(who.Role), "config": file},
			"Issued %s %s. Use it with --config %s", who.Role, who.Name, file)
		if j.Given("group") {
			warnOfOverrides(j, *authorityDir, who)
		}
		return nil
	}, cmd)
}
