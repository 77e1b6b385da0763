package daemon

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/node/datanode"
	"dfsctl/node/disk"
	"dfsctl/node/gateway"
	"dfsctl/node/gateway/webhdfs"
	"dfsctl/node/journalnode"
	"dfsctl/node/namenode"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

var (
	nameNode = role{
		name: wire.RoleNameNode, port: settings.NameNodePort, httpPort: settings.NameNodeHTTPPort,
		required: []string{"dir"},
		storage:  metadataDir,
	}
	journalNode = role{
		name: wire.RoleJournalNode, port: settings.JournalNodePort, httpPort: settings.JournalNodeHTTPPort,
		required: []string{"dir", "namenodes"},
		storage:  metadataDir,
	}
	checkpointNode = role{
		name: wire.RoleCheckpointNode, port: settings.CheckpointNodePort, httpPort: settings.CheckpointNodeHTTPPort,
		required: []string{"dir", "namenodes"},
		storage:  metadataDir,
	}
	dataNode = role{
		name: wire.RoleDataNode, port: settings.DataNodePort, httpPort: settings.DataNodeHTTPPort,
		required: []string{"volumes", "namenodes"},
		storage:  func(s *settings.Settings) []string { return s.Volumes },
	}
	gatewayNode = role{
		name: wire.RoleGateway, port: settings.GatewayPort, httpPort: settings.GatewayHTTPPort,
		required:     []string{"namenodes"},
		storage:      func(*settings.Settings) []string { return nil },
		unadvertised: true,
	}
)

func metadataDir(s *settings.Settings) []string { return []string{s.Dir} }

// NameNode checks that settings are a NameNode's, and returns the member that it would be.
func NameNode(conf *settings.Settings) (wire.Member, error) {
	n, err := nameNode.check(conf)
	if err != nil {
		return wire.Member{}, err
	}
	return wire.Member{Name: wire.NodeName(n.credentials.Identity.Name), Address: n.advertise}, nil
}

// Check does what a node would before it starts, in the role that the credentials in settings give.
// It also looks at a NameNode's topology script, which the node itself can start without.
func Check(conf *settings.Settings, holder wire.Role) error {
	for _, r := range []role{nameNode, journalNode, checkpointNode, dataNode, gatewayNode} {
		if r.name != holder {
			continue
		}
		if _, err := r.check(conf); err != nil {
			return err
		}
	}
	if holder == wire.RoleNameNode && conf.TopologyScript != "" {
		if err := namenode.CheckScript(conf.TopologyScript); err != nil {
			return shell.Usagef("%s: topology_script: %w", conf.Source("topology_script"), err)
		}
	}
	return nil
}

// RunningMember finds a member that answers, by way of the NameNodes in settings other than the one at except.
func RunningMember(ctx context.Context, conf *settings.Settings, except string) (wire.Member, bool) {
	others := slices.DeleteFunc(slices.Clone(conf.NameNodes), func(address string) bool { return address == except })
	credentials, _ := wire.LoadCredentials(conf.Credentials) // without them, New fails
	cluster, err := client.New(client.Config{NameNodes: others, Credentials: credentials})
	if err != nil {
		return wire.Member{}, false
	}
	defer cluster.Close()
	group, _ := cluster.Members(ctx) // it fails if none answers
	if i := slices.IndexFunc(group, client.MemberReport.Answers); i >= 0 {
		return group[i].Member, true
	}
	return wire.Member{}, false
}

// Commands returns `dfsctl format`, and a command for each role.
func Commands(env *shell.Env) []*cobra.Command {
	return []*cobra.Command{
		formatCommand(env), nameNodeCommand(env), dataNodeCommand(env), journalNodeCommand(env), checkpointNodeCommand(env), gatewayCommand(env),
	}
}

func formatCommand(env *shell.Env) *cobra.Command {
	return &cobra.Command{
		Use:   "format",
		Short: "Make a new, empty cluster in a NameNode's directory",
		Long: `Make a new, empty cluster in a NameNode's directory. A directory that holds anything is refused.
Format only the first NameNode. Others join it: see "dfsctl ha add".

The cluster's policy starts from the file and --set. Afterwards, change it with "dfsctl config set".`,
		Example: "  dfsctl format --config nn1/node.toml --set replication=2",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			n, err := nameNode.configure(env)
			if err != nil {
				return err
			}
			if other, found := RunningMember(cmd.Context(), n.conf, n.advertise); found {
				return wire.Exists.Errorf("%s already runs a cluster at %s, and this would make a second one; to join it, run `dfsctl ha add %s` and start this node",
					other.Name, other.Address, n.credentials.Identity.Name)
			}
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			dir, name := n.conf.Dir, wire.NodeName(n.credentials.Identity.Name)
			cluster, err := namenode.Format(disk.OS{}, dir, name, n.advertise, n.conf.Policy)
			if err != nil {
				return err
			}
			env.Announce(map[string]string{"cluster": string(cluster), "dir": dir},
				"Formatted %s as cluster %s. Start it with `dfsctl namenode`.", dir, cluster)
			return nil
		},
	}
}

func nameNodeCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Short: "Run a NameNode in the foreground",
		Long: `Run a NameNode until SIGTERM or SIGINT, logging to stderr. An active one hands over before it stops.

A cluster's first NameNode needs "dfsctl format". Any other needs "dfsctl ha add", and a blank directory.`,
		Example: "  dfsctl namenode --config nn1/node.toml",
	}
	return nameNode.command(env, cmd, func(ctx context.Context, n *process) error {
		return namenode.Run(ctx, namenode.Config{
			Dir:            n.conf.Dir,
			Reserve:        max(n.conf.VolumeReserve, 0),
			MemoryLimit:    n.conf.MemoryLimit,
			TopologyScript: n.conf.TopologyScript,
			FenceCommand:   n.conf.FenceCommand,
			NameNodes:      n.conf.NameNodes,
			Advertise:      n.advertise,
			Disk:           disk.OS{},
			Credentials:    n.credentials,
			Listener:       n.listener,
			Log:            n.log.Logger,
			Metrics:        n.metrics,
			Ready:          n.ready,
		})
	})
}

func journalNodeCommand(env *shell.Env) *cobra.Command {
	return journalNode.command(env, &cobra.Command{
		Short: "Run a JournalNode in the foreground",
		Long: `Run a JournalNode until SIGTERM or SIGINT, logging to stderr. It votes, and stores edits and images in
little memory, so that two NameNodes and a small third machine survive the loss of any one.

Invite it with "dfsctl ha add", and start it on a blank directory.`,
		Example: "  dfsctl journalnode --config jn1/node.toml",
	}, func(ctx context.Context, n *process) error { return journalnode.Run(ctx, n.follower()) })
}

func checkpointNodeCommand(env *shell.Env) *cobra.Command {
	return checkpointNode.command(env, &cobra.Command{
		Short: "Run a checkpoint node in the foreground",
		Long: `Run a checkpoint node until SIGTERM or SIGINT, logging to stderr. It follows the log without voting, and
writes the images for the others. It needs a NameNode's memory. "dfsctl meta restore" can start from its directory.

Invite it with "dfsctl ha add", and start it on a blank directory.`,
		Example: "  dfsctl checkpointnode --config cn1/node.toml",
	}, func(ctx context.Context, n *process) error { return checkpoint.Run(ctx, n.follower()) })
}

func (n *process) follower() journalnode.Config {
	return journalnode.Config{
		Dir:         n.conf.Dir,
		Disk:        disk.OS{},
		Credentials: n.credentials,
		Listener:    n.listener,
		Advertise:   n.advertise,
		NameNodes:   n.conf.NameNodes,
		Log:         n.log.Logger,
		Metrics:     n.metrics,
		Ready:       n.ready,
	}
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
	return dataNode.command(env, cmd, func(ctx context.Context, n *process) error {
		return datanode.Run(ctx, datanode.Config{
			Volumes:        n.conf.Volumes,
			VolumeCapacity: n.conf.VolumeCapacity,
			VolumeReserve:  n.conf.VolumeReserve,
			Loaded:         func() { n.supervisor.enter(loaded) },
			Adopt:          *adopt,
			Rack:           n.conf.Rack,
			NameNodes:      n.conf.NameNodes,
			Advertise:      n.advertise,
			Credentials:    n.credentials,
			Listener:       n.listener,
			Disk:           disk.OS{},
			Log:            n.log.Logger,
			Metrics:        n.metrics,
			Ready:          n.ready,
		})
	})
}

func gatewayCommand(env *shell.Env) *cobra.Command {
	return gatewayNode.command(env, &cobra.Command{
		Short: "Run a WebHDFS gateway in the foreground",
		Long: `Serve WebHDFS until SIGTERM or SIGINT, logging to stderr: HTTPS to anyone, and plain HTTP on the same
port to this host only. Callers need a token from "dfsctl token issue", or a client certificate.`,
		Example: "  dfsctl gateway --config gw1/node.toml",
	}, func(ctx context.Context, n *process) error {
		return gateway.Run(ctx, gateway.Config{
			NameNodes:      n.conf.NameNodes,
			Credentials:    n.credentials,
			Listener:       n.listener,
			NoShortCircuit: !n.conf.ShortCircuit,
			Log:            n.log.Logger,
			Ready:          n.ready,
			Served:         n.metrics.RequestMeter(),
		}, webhdfs.Handler)
	})
}
