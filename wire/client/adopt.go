package client

import (
	"context"
	"fmt"

	"dfsctl/wire"
)

const adoptWhenDown = "a DataNode without a usable volume does not start: run `dfsctl datanode --adopt --config FILE` once on its host"

// Adoption is a plan to have a DataNode make volumes.
type Adoption struct {
	Node wire.Endpoint
	Dirs []string
	// RootDisk allows a folder that looks like a disk that is not mounted.
	RootDisk bool
}

// PlanAdoption plans to have a live DataNode use dirs or, without any, the folders that its settings file has gained.
// Only if there are none does it take the blank ones, which may be disks that are not mounted.
func (c *Client) PlanAdoption(ctx context.Context, name wire.NodeName, dirs ...string) (Adoption, error) {
	node, err := c.NodeNamed(ctx, name)
	if err != nil {
		return Adoption{}, err
	}
	if node.State != wire.NodeLive {
		return Adoption{}, wire.Unavailable.Errorf("%s is %s; %s", node.Name, node.State, adoptWhenDown)
	}
	if len(dirs) > 0 {
		return Adoption{Node: node.Endpoint(), Dirs: dirs}, nil
	}
	list, err := c.Volumes(ctx, node)
	switch {
	case err != nil:
		return Adoption{}, fmt.Errorf("%w; %s", err, adoptWhenDown)
	case list.SettingsError != "":
		return Adoption{}, wire.Invalid.Errorf("%s cannot read its settings: %s", node.Name, list.SettingsError)
	case len(list.Added) > 0:
		return Adoption{Node: node.Endpoint(), Dirs: list.Added}, nil
	}
	for _, volume := range list.Volumes {
		if volume.State == wire.VolumeBlank {
			dirs = append(dirs, volume.Dir)
		}
	}
	if len(dirs) == 0 {
		return Adoption{}, wire.NotFound.Errorf("%s has no blank volume, and its settings file names no new one; "+
			"for a failed one whose disk was replaced, name its folder. See `dfsctl node show %[1]s`", node.Name)
	}
	return Adoption{Node: node.Endpoint(), Dirs: dirs}, nil
}

// Volumes asks a DataNode itself for its volumes. For one of release 0.1, it returns those that the NameNode knows.
func (c *Client) Volumes(ctx context.Context, node wire.NodeStatus) (wire.VolumeList, error) {
	list, err := CallNode(ctx, c, node.Endpoint(), wire.ListVolumes, &wire.Empty{})
	if wire.KindOf(err) == wire.Incompatible {
		return wire.VolumeList{Volumes: node.Volumes}, nil
	}
	return list, err
}

// Adopt carries out a plan, and reports how each folder went. The error is that of a node that does not answer.
func (c *Client) Adopt(ctx context.Context, plan Adoption, report func(dir string, err error)) error {
	for _, dir := range plan.Dirs {
		_, err := CallNode(ctx, c, plan.Node, wire.AdoptVolume, &wire.AdoptVolumeRequest{Dir: dir, RootDisk: plan.RootDisk})
		if wire.KindOf(err) == wire.Unavailable {
			return fmt.Errorf("%w; %s", err, adoptWhenDown)
		}
		report(dir, err)
	}
	return nil
}

// DrainVolume has a live DataNode begin to empty a volume, or cancel that.
func (c *Client) DrainVolume(ctx context.Context, node wire.NodeStatus, request wire.DrainVolumeRequest) error {
	if node.State != wire.NodeLive {
		return wire.Unavailable.Errorf("%s is %s; start it first, because it moves its replicas itself", node.Name, node.State)
	}
	_, err := CallNode(ctx, c, node.Endpoint(), wire.DrainVolume, &request)
	return err
}
