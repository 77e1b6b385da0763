package metrics

import (
	"cmp"
	"slices"

	"dfsctl/wire"
)

// DataNode is a DataNode's own view. Its totals count from the node's start.
type DataNode struct {
	Volumes   []wire.VolumeStatus
	Traffic   wire.Traffic
	Transfers int64
	Hops      []wire.Hop
	// ScannedReplicas and ScannedBytes are what the scanner has verified, and ScannedDamaged how many of them failed.
	ScannedReplicas, ScannedBytes, ScannedDamaged int64
	// EvenedBytes is what the balancer has had moved between the volumes.
	EvenedBytes int64
}

// WatchDataNode exports a DataNode's state. view must not wait on a disk.
func (s *Set) WatchDataNode(view func() DataNode) {
	s.watch(func(out scrape) {
		n := view()
		out.counter("read_bytes_total", "Bytes read by clients", n.Traffic.Read)
		out.counter("written_bytes_total", "Bytes written by clients to this node's replicas", n.Traffic.Written)
		out.gauge("transfers", "Pipelines and copies under way", float64(n.Transfers))
		out.counter("scanner_replicas_total", "Replicas that the scanner has verified", n.ScannedReplicas)
		out.counter("scanner_bytes_total", "Bytes that the scanner has verified", n.ScannedBytes)
		out.counter("scanner_damaged_total", "Replicas that the scanner found corrupt", n.ScannedDamaged)
		var slowestHop wire.Latency // a series for each would grow with the square of the cluster
		for _, hop := range n.Hops {
			slowestHop = max(slowestHop, hop.Latency)
		}
		out.counter("volume_balanced_bytes_total", "Bytes that the balancer has moved between this node's volumes", n.EvenedBytes)
		out.gauge("hop_latency_seconds", "How long a packet takes to the next node, on the slowest hop in steady use", slowestHop.Duration().Seconds())
		for _, v := range oneForEachFolder(n.Volumes) {
			out.gauge("volume_latency_seconds", "How long each volume's operations take, or how long one has been hanging", v.Latency.Duration().Seconds(), "dir", v.Dir)
			out.gauge("volume_draining", "1 for a volume that is being drained", oneIf(v.Drain != nil), "dir", v.Dir)
			out.gauge("volume_drain_seconds_left", "How long its drain will take at the recent rate; 0 while nothing moves", float64(cmp.Or(v.Drain, &wire.Drain{}).SecondsLeft), "dir", v.Dir)
			out.gauge("volume_drained", "1 for a volume that is drained, and still in the settings", oneIf(v.State == wire.VolumeDrained), "dir", v.Dir)
			out.gauge("volume_failed", "1 for a volume that has failed or is not mounted", oneIf(v.Faulty()), "dir", v.Dir)
			out.gauge("volume_capacity_bytes", "The size of each volume", float64(v.Capacity), "dir", v.Dir)
			out.gauge("volume_used_bytes", "Space taken by replicas on each volume", float64(v.Used), "dir", v.Dir)
			out.gauge("volume_available_bytes", "Space free for new replicas on each volume", float64(v.Available), "dir", v.Dir)
			out.gauge("volume_inodes", "How many files each volume's file system can hold; 0 if it has no limit", float64(v.Inodes), "dir", v.Dir)
			out.gauge("volume_inodes_used", "How many of them are taken", float64(v.InodesUsed), "dir", v.Dir)
		}
	})
}

// oneForEachFolder lets a missing volume show as a fault of the one that has taken its folder, since series must differ.
func oneForEachFolder(volumes []wire.VolumeStatus) (merged []wire.VolumeStatus) {
	for _, v := range volumes {
		if i := slices.IndexFunc(merged, func(other wire.VolumeStatus) bool { return other.Dir == v.Dir }); i < 0 {
			merged = append(merged, v)
		} else if v.Faulty() {
			merged[i].State = v.State
		}
	}
	return merged
}
