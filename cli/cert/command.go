package cert

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/config"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Command returns `dfsctl cert`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "cert", Short: "Make a cluster's authority, and credentials for users and nodes"}
	var authorityDir string
	cmd.AddCommand(initCommand(env, &authorityDir), issueCommand(env, &authorityDir))
	for _, verb := range cmd.Commands() {
		verb.Flags().StringVar(&authorityDir, "ca", "", "the authority's `DIR`")
		_ = verb.MarkFlagRequired("ca") // fails only for a flag that is not there
	}
	return cmd
}

func initCommand(env *shell.Env, authorityDir *string) *cobra.Command {
	return &cobra.Command{
		Use:   "init --ca DIR",
		Short: "Make the authority of a new cluster",
		Long: `Make the authority of a new cluster. Whoever can read DIR can join the cluster as anyone.

Settings given with --set are kept in DIR/` + SharedFile + `, and go into every folder that is issued.
Without namenodes, the cluster is taken to be on this machine.`,
		Example: "  dfsctl cert init --ca ca --set namenodes=nn1.example.com --set cluster=prod",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			assignments := append([]string{"namenodes=" + config.Loopback}, env.Assignments...)
			if err := Init(*authorityDir, assignments); err != nil {
				return err
			}
			if env.JSON {
				env.PrintJSON(map[string]string{"ca": *authorityDir})
			}
			env.Infof("Made an authority in %s. Keep it private, and keep a copy.", *authorityDir)
			env.Infof("Next: dfsctl cert issue namenode nn1 --ca %s --out nn1", *authorityDir)
			return nil
		},
	}
}

func issueCommand(env *shell.Env, authorityDir *string) *cobra.Command {
	var (
		who   wire.Identity
		admin bool
		out   string
	)
	cmd := &cobra.Command{
		Use:   "issue user|datanode|namenode|journalnode|checkpointnode NAME --ca DIR --out DIR",
		Short: "Write a folder that a user or a node can run with",
		Long: `Write a folder with a certificate, its key, and ` + ClientFile + ` for a user or ` + NodeFile + ` for a node.
The folder can be copied to another host. Settings given with --set go into its file.`,
		Example: `  dfsctl cert issue user ann --group dev --ca ca --out ann
  dfsctl cert issue datanode dn1 --ca ca --out dn1 --set listen=10.0.0.11:9866 --set volumes=/disk1,/disk2`,
		ValidArgs: []string{string(wire.RoleUser), string(wire.RoleDataNode), string(wire.RoleNameNode), string(wire.RoleJournalNode), string(wire.RoleCheckpointNode)},
		Args: cobra.MatchAll(cobra.ExactArgs(2), func(cmd *cobra.Command, args []string) error {
			return cobra.OnlyValidArgs(cmd, args[:1])
		}),
		RunE: func(_ *cobra.Command, args []string) error {
			who.Role, who.Name = wire.Role(args[0]), args[1]
			if who.Role != wire.RoleUser && (admin || len(who.Groups) > 0) {
				return shell.Usagef("--admin and --group are for users, not for a %s", who.Role)
			}
			if admin {
				who.Role = wire.RoleAdmin
			}
			file, err := Issue(*authorityDir, who, out, env.Assignments)
			if err != nil {
				return err
			}
			if env.JSON {
				env.PrintJSON(map[string]string{"name": who.Name, "role": string(who.Role), "config": file})
			}
			env.Infof("Issued %s %s. Use it with --config %s", who.Role, who.Name, file)
			return nil
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `DIR` to write")
	cmd.Flags().StringSliceVar(&who.Groups, "group", nil, "a `GROUP` that the user is in; may be repeated")
	cmd.Flags().BoolVar(&admin, "admin", false, "make the user an administrator, who passes every permission check")
	_ = cmd.MarkFlagRequired("out") // fails only for a flag that is not there
	return cmd
}
