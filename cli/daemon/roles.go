package daemon

import (
	"context"

	"github.com/spf13/cobra"

	"dfsctl/cli/config"
	"dfsctl/cli/shell"
	"dfsctl/node/datanode"
	"dfsctl/node/disk"
	"dfsctl/node/namenode"
	"dfsctl/wire"
)

var (
	nameNode = role{
		name: wire.RoleNameNode, port: config.NameNodePort, httpPort: config.NameNodeHTTPPort,
		required: []string{"dir"},
		storage:  func(s *config.Settings) []string { return []string{s.Dir} },
	}
	dataNode = role{
		name: wire.RoleDataNode, port: config.DataNodePort, httpPort: config.DataNodeHTTPPort,
		required: []string{"volumes", "namenodes"},
		storage:  func(s *config.Settings) []string { return s.Volumes },
	}
)

// Commands returns `dfsctl format`, and a command for each role.
func Commands(env *shell.Env) []*cobra.Command {
	return []*cobra.Command{formatCommand(env), nameNodeCommand(env), dataNodeCommand(env)}
}

func formatCommand(env *shell.Env) *cobra.Command {
	return &cobra.Command{
		Use:   "format",
		Short: "Make a new, empty cluster in a NameNode's directory",
		Long: `Make a new, empty cluster in a NameNode's directory. A directory that holds anything is refused.

The cluster's policy starts from the file and --set. Afterwards, change it with "dfsctl config set".`,
		Example: "  dfsctl format --config nn1/node.toml --set replication=2",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			n, err := nameNode.configure(env)
			if err != nil {
				return err
			}
			dir, name := n.settings.Dir, wire.NodeName(n.credentials.Identity.Name)
			cluster, err := namenode.Format(disk.OS{}, dir, name, n.advertise, n.settings.Policy)
			if err != nil {
				return err
			}
			if env.JSON {
				env.PrintJSON(map[string]string{"cluster": string(cluster), "dir": dir})
			}
			env.Infof("Formatted %s as cluster %s. Start it with `dfsctl namenode`.", dir, cluster)
			return nil
		},
	}
}

func nameNodeCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Short:   "Run a NameNode in the foreground",
		Long:    "Run a NameNode until SIGTERM or SIGINT, logging to stderr. Its directory must have been formatted.",
		Example: "  dfsctl namenode --config nn1/node.toml",
	}
	return nameNode.command(env, cmd, func(ctx context.Context, n running) error {
		return namenode.Run(ctx, namenode.Config{
			Dir:            n.settings.Dir,
			Reserve:        max(n.settings.VolumeReserve, 0),
			TopologyScript: n.settings.TopologyScript,
			Disk:           disk.OS{},
			Credentials:    n.credentials,
			Listener:       n.listener,
			Log:            n.log,
			Ready:          n.ready,
		})
	})
}

func dataNodeCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Short: "Run a DataNode in the foreground",
		Long: `Run a DataNode until SIGTERM or SIGINT, logging to stderr.

A node that is new to the cluster makes its volumes. After that, a blank folder is taken for a disk
that is not mounted, and is left alone unless --adopt is given.`,
		Example: "  dfsctl datanode --config dn1/node.toml",
	}
	adopt := cmd.Flags().Bool("adopt", false, "make volumes in blank folders, as for a new or replaced disk")
	return dataNode.command(env, cmd, func(ctx context.Context, n running) error {
		return datanode.Run(ctx, datanode.Config{
			Volumes:        n.settings.Volumes,
			VolumeCapacity: n.settings.VolumeCapacity,
			VolumeReserve:  n.settings.VolumeReserve,
			Adopt:          *adopt,
			Rack:           n.settings.Rack,
			NameNodes:      n.settings.NameNodes,
			Advertise:      n.advertise,
			Credentials:    n.credentials,
			Listener:       n.listener,
			Disk:           disk.OS{},
			Log:            n.log,
			Ready:          n.ready,
		})
	})
}
