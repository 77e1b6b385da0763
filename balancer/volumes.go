package balancer

import "dfsctl/wire"

// ForVolumes starts a plan for the volumes of one DataNode, each of which stands as a Node named after its folder.
// While one of them is draining there is nothing to plan, because the drain changes them all.
func ForVolumes(volumes []wire.VolumeStatus, threshold float64) *Planner {
	var members []*Node
	for _, v := range volumes {
		if v.Drain != nil {
			return New(nil, threshold)
		}
		if v.State == wire.VolumeOK && v.Capacity > 0 {
			members = append(members, &Node{Name: wire.NodeName(v.Dir), Capacity: v.Capacity, Used: v.Used})
		}
	}
	if len(members) == 1 {
		members = nil
	}
	return New(members, threshold)
}
