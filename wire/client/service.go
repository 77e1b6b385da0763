package client

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// AllNodes returns the DataNodes in order of their names.
func (c *Client) AllNodes(ctx context.Context) ([]wire.NodeStatus, error) {
	return collect(c.Nodes(ctx))
}

// NodesNamed describes some DataNodes, in order of their names. It fails if one is unknown.
func (c *Client) NodesNamed(ctx context.Context, names ...wire.NodeName) ([]wire.NodeStatus, error) {
	all, err := c.AllNodes(ctx)
	if err != nil {
		return nil, err
	}
	var nodes []wire.NodeStatus
	for _, name := range distinct(names) {
		node, found := findNode(all, name)
		if !found {
			return nil, wire.NoSuchNode(name)
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

func findNode(sorted []wire.NodeStatus, name wire.NodeName) (wire.NodeStatus, bool) {
	i, found := slices.BinarySearchFunc(sorted, name, func(node wire.NodeStatus, name wire.NodeName) int { return cmp.Compare(node.Name, name) })
	if !found {
		return wire.NodeStatus{}, false
	}
	return sorted[i], true
}

// NodesInRack names the DataNodes in a rack or in any below it, but for those that are retiring.
func (c *Client) NodesInRack(ctx context.Context, rack string) (names []wire.NodeName, err error) {
	nodes, err := c.AllNodes(ctx)
	for _, node := range nodes {
		if strings.HasPrefix(node.Rack+"/", "/"+strings.Trim(rack, "/")+"/") && !node.Service.Retiring() {
			names = append(names, node.Name)
		}
	}
	if err == nil && len(names) == 0 {
		err = wire.NotFound.Errorf("no DataNode is in the rack %q; `dfsctl topology` shows the racks", rack)
	}
	return names, err
}

// Decommission starts to copy all that the DataNodes hold to the others. It fails as NoSpace if those cannot take it.
func (c *Client) Decommission(ctx context.Context, names ...wire.NodeName) error {
	return c.setService(ctx, wire.SetServiceRequest{Nodes: names, Service: wire.Decommissioning})
}

// Recommission puts DataNodes back in service, whatever their orders.
func (c *Client) Recommission(ctx context.Context, names ...wire.NodeName) error {
	return c.setService(ctx, wire.SetServiceRequest{Nodes: names})
}

// StartMaintenance lets DataNodes be down for a while without their blocks being copied.
func (c *Client) StartMaintenance(ctx context.Context, period time.Duration, names ...wire.NodeName) error {
	return c.setService(ctx, wire.SetServiceRequest{Nodes: names, Service: wire.Maintenance, ForMillis: period.Milliseconds()})
}

// EndMaintenance puts DataNodes back in service early. It refuses to undo a decommission.
func (c *Client) EndMaintenance(ctx context.Context, names ...wire.NodeName) error {
	nodes, err := c.NodesNamed(ctx, names...)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if node.Service.Retiring() {
			return wire.Invalid.Errorf("%s is %s, not in maintenance; `dfsctl node recommission` undoes that", node.Name, node.Service)
		}
	}
	return c.Recommission(ctx, names...)
}

func (c *Client) setService(ctx context.Context, request wire.SetServiceRequest) error {
	request.Nodes = distinct(request.Nodes)
	return c.onceSettled(ctx, func() error {
		_, err := Change(ctx, c, wire.SetService, &request)
		return err
	})
}

// onceSettled repeats a call for as long as a NameNode that has just started cannot judge it.
func (c *Client) onceSettled(ctx context.Context, call func() error) error {
	for retry := c.newRetrier(); ; wait.Sleep(ctx, longestPause) {
		if err := call(); wire.KindOf(err) != wire.Unavailable || retry.expired() || ctx.Err() != nil {
			return err
		}
	}
}

// Draining is how far some DataNodes are from being safe to stop.
type Draining struct {
	// Unsafe are those that are not safe yet.
	Unsafe []wire.NodeStatus
	// Bytes are what still depends on them, as far as the NameNode has counted.
	Bytes int64
}

// Draining sums up the drains of DataNodes. It fails as Stale if one is in service, and so will never be safe to stop.
func (c *Client) Draining(ctx context.Context, names ...wire.NodeName) (Draining, error) {
	var d Draining
	nodes, err := c.NodesNamed(ctx, names...)
	for _, node := range nodes {
		switch drain := node.Drain; {
		case node.Service == wire.InService:
			return d, wire.Stale.Errorf("%s is back in service, and not safe to stop", node.Name)
		case drain == nil:
			d.Unsafe = append(d.Unsafe, node)
		case !drain.Safe:
			d.Unsafe, d.Bytes = append(d.Unsafe, node), d.Bytes+drain.Bytes
		}
	}
	return d, err
}
