package client

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dfsctl/wire"
	"dfsctl/wire/pattern"
)

// Refresh is what an exclude file asks for.
type Refresh struct {
	// Decommission are the nodes that it lists, and Recommission those that only an earlier file did.
	Decommission, Recommission []wire.NodeName
	// ByHand are listed, but are left under the order that an operator gave them.
	ByHand []wire.NodeName
	// Unknown has an error for each entry that is no DataNode's, as that of a retired host is. They hold up no other.
	Unknown []error
}

// PlanRefresh reads HDFS's exclude file: node names, host names or addresses, each with or without a
// port, and comments after #. An entry that stands for several DataNodes, or could be no host's, is an error.
func (c *Client) PlanRefresh(ctx context.Context, file io.Reader) (Refresh, error) {
	nodes, err := c.AllNodes(ctx)
	if err != nil {
		return Refresh{}, err
	}
	return planRefresh(file, nodes, func(host string) []netip.Addr {
		ctx, cancel := context.WithTimeout(ctx, c.attemptTimeout)
		defer cancel()
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // the entry then matches nothing, which is reported
		return addresses
	})
}

// Refresh carries out a plan, and returns as much of it as was done. Nodes come back first, so that their room counts.
func (c *Client) Refresh(ctx context.Context, plan Refresh) (done Refresh, err error) {
	done.ByHand, done.Unknown = plan.ByHand, plan.Unknown
	if len(plan.Recommission) > 0 {
		if err := c.setService(ctx, wire.SetServiceRequest{Nodes: plan.Recommission, ByFile: true}); err != nil {
			return done, err
		}
		done.Recommission = plan.Recommission
	}
	if len(plan.Decommission) > 0 {
		if err := c.setService(ctx, wire.SetServiceRequest{Nodes: plan.Decommission, Service: wire.Decommissioning, ByFile: true}); err != nil {
			return done, err
		}
	}
	return plan, nil
}

func planRefresh(file io.Reader, nodes []wire.NodeStatus, lookUp func(host string) []netip.Addr) (plan Refresh, err error) {
	listed, unknown, err := readExcluded(file, &directory{nodes: nodes, lookUp: lookUp, known: map[string][]netip.Addr{}})
	if err != nil {
		return plan, err
	}
	plan.Unknown = unknown
	for _, node := range nodes {
		switch {
		case !listed[node.Name] && node.ByFile:
			plan.Recommission = append(plan.Recommission, node.Name)
		case !listed[node.Name]:
		case node.Service == wire.InService || node.ByFile:
			plan.Decommission = append(plan.Decommission, node.Name)
		default:
			plan.ByHand = append(plan.ByHand, node.Name)
		}
	}
	return plan, nil
}

// hostLike keeps some other file from passing for a list of retired hosts, which would recommission every node.
var hostLike = pattern.Lazy(`^\[?[\pL\pN:][\pL\pN.:_%@\]-]*$`)

func readExcluded(file io.Reader, d *directory) (listed map[wire.NodeName]bool, unknown []error, err error) {
	listed = map[wire.NodeName]bool{}
	lines := bufio.NewScanner(transform.NewReader(file, encodings.BOMOverride(transform.Nop)))
	for number := 1; lines.Scan(); number++ {
		for line := range strings.SplitSeq(lines.Text(), "\r") { // a comment must not swallow what follows a lone CR
			line, _, _ = strings.Cut(line, "#")
			for entry := range strings.FieldsFuncSeq(line, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == '\ufeff' }) {
				switch found := d.match(entry); len(found) {
				case 0:
					err := wire.NotFound.Errorf("line %d: %.100q is not the name, host or address of a DataNode; see `dfsctl node ls`", number, entry)
					if unknown = append(unknown, err); !hostLike().MatchString(entry) {
						return nil, nil, err
					}
				case 1:
					listed[found[0]] = true
				default:
					return nil, nil, wire.Invalid.Errorf("line %d: %.100q could be %s or %s; give the node's name, or its port", number, entry, found[0], found[1])
				}
			}
		}
	}
	return listed, unknown, lines.Err()
}

// directory finds DataNodes by what people call them.
type directory struct {
	nodes  []wire.NodeStatus
	lookUp func(host string) []netip.Addr
	known  map[string][]netip.Addr
}

// match tries the closest reading first, and asks the name service only if no text matches.
func (d *directory) match(entry string) (found []wire.NodeName) {
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host = strings.Trim(entry, "[]")
	}
	for _, matches := range []func(name, nodeHost string) bool{
		func(name, _ string) bool { return name == host },
		func(name, nodeHost string) bool {
			return strings.EqualFold(name, host) || strings.EqualFold(nodeHost, host)
		},
		func(_, nodeHost string) bool {
			return slices.ContainsFunc(d.addresses(host), func(a netip.Addr) bool { return slices.Contains(d.addresses(nodeHost), a) })
		},
	} {
		for _, node := range d.nodes {
			nodeHost, nodePort, _ := net.SplitHostPort(node.Address)
			if (port == "" || port == nodePort) && matches(string(node.Name), nodeHost) {
				found = append(found, node.Name)
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

func (d *directory) addresses(host string) []netip.Addr {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address.Unmap()}
	}
	if _, asked := d.known[host]; !asked {
		d.known[host] = d.lookUp(host)
		for i, address := range d.known[host] {
			d.known[host][i] = address.Unmap()
		}
	}
	return d.known[host]
}
