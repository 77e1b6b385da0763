// Package role knows what each kind of node needs in order to start, and what a running node says of itself.
package role

import (
	"cmp"
	"context"
	"net"
	"slices"
	"time"

	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/gateway/hadoop"
	"dfsctl/node/namenode"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Role is what differs between the kinds of node.
type Role struct {
	Name           wire.Role
	port, HTTPPort string
	required       []string // settings
	Storage        func(*settings.Settings) []string
	unadvertised   bool // no other node calls it
	// StopGrace is how long it may wait for its callers when it is told to stop.
	StopGrace time.Duration
}

// The roles.
var (
	NameNode = Role{
		Name: wire.RoleNameNode, port: settings.NameNodePort, HTTPPort: settings.NameNodeHTTPPort,
		required: []string{"dir"},
		Storage:  metadataDir,
	}
	JournalNode = Role{
		Name: wire.RoleJournalNode, port: settings.JournalNodePort, HTTPPort: settings.JournalNodeHTTPPort,
		required: []string{"dir", "namenodes"},
		Storage:  metadataDir,
	}
	CheckpointNode = Role{
		Name: wire.RoleCheckpointNode, port: settings.CheckpointNodePort, HTTPPort: settings.CheckpointNodeHTTPPort,
		required: []string{"dir", "namenodes"},
		Storage:  metadataDir,
	}
	DataNode = Role{
		Name: wire.RoleDataNode, port: settings.DataNodePort, HTTPPort: settings.DataNodeHTTPPort,
		required: []string{"volumes", "namenodes"},
		Storage:  func(s *settings.Settings) []string { return s.Volumes },
	}
	Gateway = Role{
		Name: wire.RoleGateway, port: settings.GatewayPort, HTTPPort: settings.GatewayHTTPPort,
		required:     []string{"namenodes"},
		Storage:      func(*settings.Settings) []string { return nil },
		unadvertised: true,
		StopGrace:    hadoop.DefaultStopGrace,
	}
)

func metadataDir(s *settings.Settings) []string { return []string{s.Dir} }

// Node is a role's settings, checked and with their defaults filled in.
type Node struct {
	Role
	Conf        *settings.Settings
	Credentials *wire.Credentials
	Listen      string
	Advertise   string
}

// Configure checks that conf has all that the role needs to start.
func (r Role) Configure(conf *settings.Settings) (Node, error) {
	if err := cmp.Or(conf.Require(r.required...), conf.Require("credentials")); err != nil {
		return Node{}, shell.Usage(err)
	}
	credentials, err := wire.LoadCredentials(conf.Credentials)
	if err != nil {
		return Node{}, shell.Usage(err)
	}
	n := Node{Role: r, Conf: conf, Credentials: credentials}
	n.Listen = cmp.Or(conf.Listen, net.JoinHostPort(settings.Loopback, r.port))
	n.Advertise = cmp.Or(conf.Advertise, n.Listen)
	advertisedBy := "listen"
	if conf.IsSet("advertise") {
		advertisedBy = "advertise"
	}
	who := credentials.Identity
	host, port, _ := net.SplitHostPort(n.Advertise) // checked when it was read
	switch {
	case who.Role != r.Name:
		err = shell.Usagef("the credentials in %s are those of %s %s, not of a %s; see `dfsctl cert issue`",
			conf.Credentials, who.Role, who.Name, r.Name)
	case conf.Name != "" && string(conf.Name) != who.Name:
		err = shell.Usagef("%s: the name is %s, but the credentials in %s are those of %s",
			conf.Source("name"), conf.Name, conf.Credentials, who.Name)
	case r.unadvertised:
	case host == "" || net.ParseIP(host).IsUnspecified() || port == "0":
		err = shell.Usagef("%s: others cannot reach this node at %s; set advertise to its own host and port", conf.Source(advertisedBy), n.Advertise)
	}
	return n, err
}

// Member checks that settings are a NameNode's, and returns the member that it would be.
func Member(conf *settings.Settings) (wire.Member, error) {
	n, err := NameNode.Configure(conf)
	if err != nil {
		return wire.Member{}, err
	}
	return wire.Member{Name: wire.NodeName(n.Credentials.Identity.Name), Address: n.Advertise}, nil
}

// Check does what a node would before it starts, in the role that the credentials in settings give.
// It also looks at a NameNode's topology script, which the node itself can start without.
func Check(conf *settings.Settings, holder wire.Role) error {
	for _, r := range []Role{NameNode, JournalNode, CheckpointNode, DataNode, Gateway} {
		if r.Name != holder {
			continue
		}
		if _, err := r.Configure(conf); err != nil {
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
