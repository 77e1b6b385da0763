package daemon

import (
	"context"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/role"
	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/node/datanode"
	"dfsctl/node/disk"
	"dfsctl/node/gateway"
	"dfsctl/node/gateway/s3"
	"dfsctl/node/gateway/webhdfs"
	"dfsctl/node/journalnode"
	"dfsctl/node/namenode"
	"dfsctl/wire"
)

// Commands returns `dfsctl format`, and a command for each role.
func Commands(env *shell.Env) []*cobra.Command {
	return []*cobra.Command{
		formatCommand(env), nameNodeCommand(env), dataNodeCommand(env), journalNodeCommand(env), checkpointNodeCommand(env), gatewayCommand(env),
	}
}

func formatCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "format",
		Short: "Make a new, empty cluster in a NameNode's directory",
		Long: `Make a new, empty cluster in a NameNode's directory. A directory that holds
anything is refused. Format only the first NameNode. Others join it: see
"dfsctl ha add".

The settings for the whole cluster, called its policy, are taken from the
settings file and --set. Afterwards, change them with "dfsctl config set".`,
		Example: "  dfsctl format --config nn1/node.toml --set replication=2",
	}
	return env.Define(func(j *shell.Job, _ []string) error {
		n, err := configure(j.Env, role.NameNode)
		if err != nil {
			return err
		}
		if other, found := role.RunningMember(j.Ctx, n.Conf, n.Advertise); found {
			return wire.Exists.Errorf("%s already runs a cluster at %s, and this would make a second one; to join it, run `dfsctl ha add %s` and start this node",
				other.Name, other.Address, n.Credentials.Identity.Name)
		}
		if err := j.Ctx.Err(); err != nil {
			return err
		}
		dir, name := n.Conf.Dir, wire.NodeName(n.Credentials.Identity.Name)
		cluster, err := namenode.Format(disk.OS{}, dir, name, n.Advertise, n.Conf.Policy)
		if err != nil {
			return err
		}
		j.Announce(map[string]string{"cluster": string(cluster), "dir": dir},
			"Formatted %s as cluster %s. Start its unit, dfsctl@namenode, or run `dfsctl namenode%s`.", dir, cluster, j.ConfigFlag())
		return nil
	}, cmd)
}

func nameNodeCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Short: "Run a NameNode in the foreground",
		Long: `Run a NameNode until SIGTERM or SIGINT, logging to stderr. An active NameNode
hands over to a standby before it stops.

A cluster's first NameNode needs "dfsctl format". Any other needs
"dfsctl ha add", and a blank directory.`,
		Example: "  dfsctl namenode --config nn1/node.toml",
	}
	return roleCommand(env, role.NameNode, cmd, func(ctx context.Context, n *process) error {
		return namenode.Run(ctx, namenode.Config{
			Dir:            n.Conf.Dir,
			Reserve:        max(n.Conf.VolumeReserve, 0),
			MemoryLimit:    n.Conf.MemoryLimit,
			TopologyScript: n.Conf.TopologyScript,
			FenceCommand:   n.Conf.FenceCommand,
			NameNodes:      n.Conf.NameNodes,
			Advertise:      n.Advertise,
			Disk:           disk.OS{},
			Credentials:    n.Credentials,
			Listener:       n.listener,
			Log:            n.log.Logger,
			Metrics:        n.metrics,
			Ready:          n.ready,
		})
	})
}

func journalNodeCommand(env *shell.Env) *cobra.Command {
	return roleCommand(env, role.JournalNode, &cobra.Command{
		Short: "Run a JournalNode in the foreground",
		Long: `Run a JournalNode until SIGTERM or SIGINT, logging to stderr. It votes, and
stores edits and images in little memory, so that two NameNodes and a small
third machine survive the loss of any one.

Invite it with "dfsctl ha add", and start it on a blank directory.`,
		Example: "  dfsctl journalnode --config jn1/node.toml",
	}, func(ctx context.Context, n *process) error { return journalnode.Run(ctx, n.follower()) })
}

func checkpointNodeCommand(env *shell.Env) *cobra.Command {
	return roleCommand(env, role.CheckpointNode, &cobra.Command{
		Short: "Run a checkpoint node in the foreground",
		Long: `Run a checkpoint node until SIGTERM or SIGINT, logging to stderr. It keeps a
copy of the metadata without voting, and writes the images for the other
members. It needs as much memory as a NameNode. "dfsctl meta restore" can start
from its directory.

Invite it with "dfsctl ha add", and start it on a blank directory.`,
		Example: "  dfsctl checkpointnode --config cn1/node.toml",
	}, func(ctx context.Context, n *process) error { return checkpoint.Run(ctx, n.follower()) })
}

func (n *process) follower() journalnode.Config {
	return journalnode.Config{
		Dir:         n.Conf.Dir,
		Disk:        disk.OS{},
		Credentials: n.Credentials,
		Listener:    n.listener,
		Advertise:   n.Advertise,
		NameNodes:   n.Conf.NameNodes,
		Log:         n.log.Logger,
		Metrics:     n.metrics,
		Ready:       n.ready,
	}
}

func dataNodeCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Short: "Run a DataNode in the foreground",
		Long: `Run a DataNode until SIGTERM or SIGINT, logging to stderr.

A node that is new to the cluster makes its volumes. On later starts, a blank
folder may mean that a disk is not mounted, so the node does not use it unless
--adopt is given.`,
		Example: "  dfsctl datanode --config dn1/node.toml",
	}
	adopt := cmd.Flags().Bool("adopt", false, "make volumes in blank folders, as for a new or replaced disk")
	return roleCommand(env, role.DataNode, cmd, func(ctx context.Context, n *process) error {
		return datanode.Run(ctx, datanode.Config{
			Volumes:        n.Conf.Volumes,
			ListedVolumes:  func() ([]string, error) { return n.listedVolumes(env.Assignments) },
			VolumeCapacity: n.Conf.VolumeCapacity,
			VolumeReserve:  n.Conf.VolumeReserve,
			Loaded:         func() { n.supervisor.enter(loaded) },
			Adopt:          *adopt,
			SettingsFlag:   n.settingsFlag(),
			Rack:           n.Conf.Rack,
			Tier:           n.Conf.Tier,
			NameNodes:      n.Conf.NameNodes,
			Advertise:      n.Advertise,
			Credentials:    n.Credentials,
			Listener:       n.listener,
			Disk:           disk.OS{},
			Log:            n.log.Logger,
			Metrics:        n.metrics,
			Ready:          n.ready,
		})
	})
}

func gatewayCommand(env *shell.Env) *cobra.Command {
	return roleCommand(env, role.Gateway, &cobra.Command{
		Short: "Run a gateway in the foreground",
		Long: `Serve WebHDFS and S3 until SIGTERM or SIGINT, logging to stderr: HTTPS to
anyone, and plain HTTP on the same port to this host only. Callers need a token
from "dfsctl token issue".

It also serves hdfs:// to this host, at hdfs_listen. When it stops, it gives
those writers a minute to finish.`,
		Example: "  dfsctl gateway --config gw1/node.toml",
	}, func(ctx context.Context, n *process) error {
		hdfs, err := n.listenHDFS()
		if err != nil {
			return err
		}
		return gateway.Run(ctx, gateway.Config{
			Beside:         hdfs,
			NameNodes:      n.Conf.NameNodes,
			Credentials:    n.Credentials,
			Listener:       n.listener,
			NoShortCircuit: !n.Conf.ShortCircuit,
			Log:            n.log.Logger,
			Ready:          n.ready,
			Served:         n.metrics.RequestMeter(),
		}, gateway.Share(webhdfs.Handler, s3.Handler))
	})
}
