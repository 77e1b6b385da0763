package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"dfsctl/cli/internal/settings"
	"dfsctl/wire"
	"dfsctl/wire/pattern"
)

// role is a kind of node.
type role struct {
	name wire.Role
	port string
	// storage is the key that says where it keeps data, if it does.
	storage string
}

// roles are in the order in which their nodes are started.
var roles = []role{
	{wire.RoleNameNode, settings.NameNodePort, "dir"},
	{wire.RoleJournalNode, settings.JournalNodePort, "dir"},
	{wire.RoleCheckpointNode, settings.CheckpointNodePort, "dir"},
	{wire.RoleDataNode, settings.DataNodePort, "volumes"},
	gatewayRole,
}

var gatewayRole = role{wire.RoleGateway, settings.GatewayPort, ""}

// takes reports whether a key that is given for several roles at once is meant for this one.
func (r role) takes(key string) bool {
	switch key {
	case "dir", "volumes":
		return key == r.storage
	case "rack", "tier":
		return r.name == wire.RoleDataNode
	case "hdfs_listen":
		return r.name == wire.RoleGateway
	}
	return true
}

// request asks for one node.
type request struct {
	role role
	host string
	// port is empty unless one was given with the host.
	port        string
	assignments []string
	// source is the flag, or the file and line, that asked.
	source string
}

// These match the spaces that people type inside a word: around a comma or equals sign, and before a size's unit.
var (
	gapInList = pattern.Lazy(`\s*([,=])\s*`)
	gapInSize = pattern.Lazy(`(?i)(=["']?[0-9.]+)\s+((?:[kmgtp]i?b?|b)\b)`)
)

// parseHosts reads lines of the form HOST ROLE[,ROLE...] [KEY=VALUE...].
func parseHosts(file, content string) (requests []request, err error) {
	for i, line := range strings.Split(content, "\n") {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(gapInSize().ReplaceAllString(gapInList().ReplaceAllString(line, "$1"), "$1$2"))
		if len(words) == 0 {
			continue
		}
		source := fmt.Sprintf("%s:%d", file, i+1)
		some, err := parseLine(source, words[0], words[1:])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		requests = append(requests, some...)
	}
	if len(requests) == 0 {
		return nil, fmt.Errorf("%s lists no host; write a line such as `10.0.0.1 namenode,datanode`", file)
	}
	return requests, nil
}

func parseLine(source, address string, words []string) (requests []request, err error) {
	host, port, err := parseHost(address)
	if err != nil {
		return nil, err
	}
	var assignments []string
	for _, word := range words {
		if key, value, found := strings.Cut(word, "="); found {
			if value, err = unquote(value); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
			assignments = append(assignments, key+"="+value)
			continue
		}
		for name := range strings.SplitSeq(word, ",") {
			i := slices.IndexFunc(roles, func(r role) bool { return strings.EqualFold(name, string(r.name)) })
			if i < 0 {
				return nil, fmt.Errorf("%q is not KEY=VALUE, or a role: namenode, journalnode, checkpointnode, datanode or gateway", name)
			}
			requests = append(requests, request{role: roles[i], host: host, port: port, source: source})
		}
	}
	if len(requests) == 0 {
		return nil, fmt.Errorf("%s has no role; write one after it, as in `%[1]s datanode`", address)
	}
	keys, err := parseAssignments(assignments)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if isClusterWide(key) {
			return nil, fmt.Errorf("%s belongs to the whole cluster; give it with --set", key.Name)
		}
		// Any host may be in a rack, but a disk that no node would use is a mistake.
		if key.Name != "rack" && !slices.ContainsFunc(requests, func(r request) bool { return r.role.takes(key.Name) }) {
			return nil, fmt.Errorf("no role on this line uses %s; a DataNode has volumes and tier, a NameNode has dir, and a gateway has hdfs_listen", key.Name)
		}
	}
	for i, r := range requests {
		requests[i].assignments = r.role.choose(keys)
	}
	return requests, nil
}

func unquote(value string) (string, error) {
	const quotes = `"'`
	if last := len(value) - 1; last > 0 && value[0] == value[last] && strings.ContainsAny(value[:1], quotes) {
		value = value[1:last]
	}
	if strings.ContainsAny(value, quotes) {
		return "", errors.New("a value here cannot hold spaces or quotes; give it with --set, or in the node's file")
	}
	return value, nil
}

// choose returns the assignments of those keys that are meant for the role.
func (r role) choose(keys []settings.Key) (assignments []string) {
	for _, key := range keys {
		if r.takes(key.Name) && !isClusterWide(key) {
			assignments = append(assignments, key.Assignment())
		}
	}
	return assignments
}

func isClusterWide(key settings.Key) bool {
	return key.Scope != settings.Local || key.Name == "cluster"
}

// parseAssignments returns the keys that assignments set.
func parseAssignments(assignments []string) ([]settings.Key, error) {
	// A relative path is one that means something else in another folder.
	conf, elsewhere := settings.Default(), settings.Default()
	if err := cmp.Or(conf.AssignIn("/one/deep/folder", assignments), elsewhere.AssignIn("/another/deep/one", assignments)); err != nil {
		return nil, err
	}
	keys, moved := conf.Assigned(), elsewhere.Assigned()
	for i, key := range keys {
		switch {
		case key.Name == "namenodes" || key.Name == "credentials":
			return nil, fmt.Errorf("init chooses %s, so it cannot be set", key.Name)
		case key.Assignment() != moved[i].Assignment():
			return nil, fmt.Errorf("%s is on the node's host, so its path must start with /", key.Name)
		}
	}
	return keys, nil
}

// hostName ends in a label that is not a number, so that a mistyped IP address is not taken for a name.
var hostName = pattern.Lazy(`^([a-z0-9_][a-z0-9_-]{0,62}\.)*([0-9][0-9_-]*)?[a-z][a-z0-9_-]*$`)

const longestHostName = 253

// parseHost reads HOST or HOST:PORT, and spells each host in one way.
func parseHost(typed string) (host, port string, err error) {
	host, port, err = net.SplitHostPort(typed)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(typed, "["), "]"), ""
	} else if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", "", fmt.Errorf("%q does not end in a port from 1 to 65535", typed)
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		if ip.Unmap().IsUnspecified() || ip.IsMulticast() || ip.Zone() != "" {
			return "", "", fmt.Errorf("other machines cannot connect to %s; give the host's own name or address", host)
		}
		return ip.Unmap().String(), port, nil
	}
	if typed == "" {
		return "", "", errors.New("a host is empty; is a variable unset?")
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if len(host) > longestHostName || !hostName().MatchString(host) {
		return "", "", fmt.Errorf("%q is not a host's name or IP address", typed)
	}
	return host, port, nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
