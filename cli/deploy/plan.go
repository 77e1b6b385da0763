package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/settings"
	"dfsctl/wire"
)

const (
	adminName = "admin"
	// stateDir is the folder that the packages give to the nodes' user.
	stateDir = "/var/lib/dfsctl"
)

// node is one role on one host.
type node struct {
	role role
	host string
	conf *settings.Settings
	// source is what asked for a node that has no folder yet, and is empty for one that has.
	source string
}

func (n node) name() string    { return string(n.conf.Name) }
func (n node) isNew() bool     { return n.source != "" }
func (n node) address() string { return cmp.Or(n.conf.Advertise, n.conf.Listen) }

func (n node) storage() []string {
	if n.role.storage == "dir" {
		return []string{n.conf.Dir}
	}
	return n.conf.Volumes
}

// identity names a gateway's host, which HTTPS clients check. Other nodes are known by their role.
func (n node) identity() wire.Identity {
	who := wire.Identity{Name: n.name(), Role: n.role.name}
	if advertised, _, _ := net.SplitHostPort(n.address()); who.Role == wire.RoleGateway {
		who.Hosts = slices.Compact([]string{n.host, advertised})
	}
	return who
}

// cluster is what a folder holds, and what is to be added to it.
type cluster struct {
	nodes []node
	// issued is the authority's record, which also has users, and nodes whose folders are gone.
	issued []wire.Holder
	// shared is nil until there is an authority.
	shared *settings.Settings
	// unheeded tells of what was asked for nodes that exist, and differs from what they have.
	unheeded []string
}

// plan adds the nodes that are requested and missing. The keys are those of --set. With hadoop, each DataNode gets a gateway beside it.
func (c *cluster) plan(requests []request, keys []settings.Key, hadoop bool) error {
	founder := slices.IndexFunc(requests, func(r request) bool { return r.role.name == wire.RoleNameNode })
	if !c.hasFirstNameNode() && founder < 0 {
		return errors.New("a new cluster needs a NameNode; give --namenode HOST, or list one in --hosts FILE")
	}
	policy, err := c.policyIn(keys)
	if err != nil {
		return err
	}
	for i, r := range requests {
		r.assignments = append(r.role.choose(keys), r.assignments...)
		if i == founder && !c.hasFirstNameNode() {
			r.assignments = append(r.assignments, policy...)
		}
		if j := slices.IndexFunc(requests[:i], func(o request) bool { return o.host == r.host && o.role == r.role }); j >= 0 {
			return fmt.Errorf("%s: %s is a %s already, by %s; a host has each role once", r.source, r.host, r.role.name, requests[j].source)
		}
		if err := c.add(r); err != nil {
			return fmt.Errorf("%s: %w", r.source, err)
		}
	}
	for _, n := range c.nodes {
		if hadoop && n.role.name == wire.RoleDataNode && !slices.ContainsFunc(c.nodes, func(o node) bool { return o.host == n.host && o.role == gatewayRole }) {
			if err := c.add(request{role: gatewayRole, host: n.host, assignments: gatewayRole.choose(keys), source: "--hadoop"}); err != nil {
				return fmt.Errorf("--hadoop: %w", err)
			}
		}
	}
	c.nameNewNodes()
	c.noteTakenHDFSPorts()
	return nil
}

// noteTakenHDFSPorts does not refuse, because the gateway's other protocols need no such port. HDFS's sites often have a NameNode at 9000.
func (c *cluster) noteTakenHDFSPorts() {
	portOf := func(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
	for _, g := range c.nodes {
		if g.role != gatewayRole {
			continue
		}
		for _, n := range c.nodes {
			host, _, _ := net.SplitHostPort(n.conf.Listen)
			onLoopback := host == "" || isLoopback(host) || net.ParseIP(host).IsUnspecified()
			if n.host == g.host && (g.isNew() || n.isNew()) && onLoopback && portOf(n.conf.Listen) == portOf(g.conf.HDFSListen) {
				c.unheeded = append(c.unheeded, fmt.Sprintf("%s has the port of %s's hdfs://%s, and whichever starts second cannot listen there; set hdfs_listen to another, or to off, in the %s of %[2]s",
					n.name(), g.name(), g.conf.HDFSListen, authority.NodeFile))
			}
		}
	}
}

// policyIn returns the assignments that are for `format`, which reads them from the first NameNode's file.
func (c *cluster) policyIn(keys []settings.Key) (policy []string, err error) {
	for _, key := range keys {
		switch {
		case key.Name == "cluster" && c.shared != nil && key.Value.String() != c.shared.Cluster:
			return nil, fmt.Errorf("the cluster there is not called %s; give another folder, or leave out --set cluster", key.Value)
		case key.Scope == settings.Local:
		case c.hasFirstNameNode():
			c.unheeded = append(c.unheeded, fmt.Sprintf("this setting is cluster policy, which init sets only for a new cluster; to change it, run `dfsctl config set %s`", key.Assignment()))
		default:
			policy = append(policy, key.Assignment())
		}
	}
	_, err = settings.Load("", policy)
	return policy, err
}

func (c *cluster) add(r request) error {
	conf, err := r.conf()
	if err != nil {
		return err
	}
	wanted := node{r.role, r.host, conf, r.source}
	if i := slices.IndexFunc(c.nodes, func(n node) bool { return n.host == r.host && n.role == r.role }); i >= 0 {
		return c.compare(c.nodes[i], r.assignments)
	}
	if name := wanted.name(); name != "" {
		if err := authority.CheckName(name); err != nil {
			return err
		}
		if c.isTaken(name) {
			return fmt.Errorf("the name %s is taken; each node and user has its own", name)
		}
	}
	for _, other := range c.nodes {
		if err := wanted.conflictWith(other); err != nil {
			return err
		}
	}
	c.nodes = append(c.nodes, wanted)
	return nil
}

// settings completes what was asked with the node's addresses and storage.
func (r request) conf() (*settings.Settings, error) {
	asked, err := settings.Load("", r.assignments)
	if err != nil {
		return nil, err
	}
	_, advertisedPort, err := parseHost(cmp.Or(asked.Advertise, r.host))
	if err != nil {
		return nil, fmt.Errorf("advertise: %w", err)
	}
	_, listenPort, _ := net.SplitHostPort(asked.Listen) // empty if it is not set
	port := cmp.Or(r.port, listenPort, advertisedPort, r.role.port)
	address := net.JoinHostPort(r.host, port)
	listen := address
	// On its own host, a name often stands for loopback, where nobody else could call.
	if net.ParseIP(r.host) == nil && !isLoopback(r.host) {
		listen = net.JoinHostPort("", port)
	}
	defaults := []string{"listen=" + listen, "advertise=" + address}
	if r.role.storage != "" {
		defaults = append(defaults, r.role.storage+"="+path.Join(stateDir, string(r.role.name)))
	}
	return settings.Load("", append(defaults, r.assignments...))
}

func (c *cluster) compare(existing node, assignments []string) error {
	keys, err := parseAssignments(assignments)
	for _, key := range keys {
		if kept, _ := existing.conf.Key(key.Name); kept.Assignment() != key.Assignment() {
			c.unheeded = append(c.unheeded, fmt.Sprintf("%s keeps %s; for %s, edit its %s, here and on %s",
				existing.name(), kept.Assignment(), key.Value, authority.NodeFile, existing.host))
		}
	}
	return err
}

// conflictWith says why two nodes cannot be in one cluster, or is nil.
func (n node) conflictWith(other node) error {
	who := fmt.Sprintf("the %s on %s", other.role.name, other.host)
	switch {
	case n.address() == other.address():
		return fmt.Errorf("%s has the address %s too; give each role its own line and port", who, n.address())
	case isLoopback(n.host) != isLoopback(other.host):
		return fmt.Errorf("%s and %s cannot reach each other, since one is a loopback address; give each host's name or address as other machines know it", n.host, other.host)
	case n.host != other.host:
		return nil
	case n.conf.Listen == other.conf.Listen:
		return fmt.Errorf("%s listens at %s too; give each role its own line and port", who, n.conf.Listen)
	case n.conf.HTTP != "" && n.conf.HTTP == other.conf.HTTP:
		return fmt.Errorf("%s has http=%s too; give each role its own line and port", who, n.conf.HTTP)
	}
	for _, dir := range n.storage() {
		if slices.ContainsFunc(other.storage(), func(used string) bool { return wire.Within(dir, used) || wire.Within(used, dir) }) {
			return fmt.Errorf("%s overlaps the storage of %s; give each role its own folder", dir, who)
		}
	}
	return nil
}

func (c *cluster) hasIssuedTo(name string) bool {
	return slices.ContainsFunc(c.issued, func(h wire.Holder) bool { return h.Name == name })
}

// hasFirstNameNode reports whether an earlier run has made the NameNode that is to be formatted.
func (c *cluster) hasFirstNameNode() bool {
	return slices.ContainsFunc(c.issued, func(h wire.Holder) bool { return h.Role == wire.RoleNameNode })
}

func (c *cluster) isTaken(name string) bool {
	return name == adminName || c.hasIssuedTo(name) || slices.ContainsFunc(c.nodes, func(n node) bool { return n.name() == name })
}

// nameNewNodes comes last, so that it takes no name that a later line chooses.
func (c *cluster) nameNewNodes() {
	for _, n := range c.nodes {
		if n.name() == "" {
			n.conf.Name = wire.NodeName(authority.FreeName(n.role.name, c.isTaken))
		}
	}
}

// nameNodes is the assignment that lists every NameNode there is, or will be.
func (c *cluster) nameNodes() string {
	var addresses []string
	if c.shared != nil {
		addresses = slices.Clone(c.shared.NameNodes)
	}
	for _, n := range c.nodes {
		if n.role.name == wire.RoleNameNode && !slices.Contains(addresses, n.address()) {
			addresses = append(addresses, n.address())
		}
	}
	return "namenodes=" + strings.Join(addresses, ",")
}
