package namenode

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"dfsctl/wire"
)

const mendAddress = "Check the node's `advertise` setting, and any firewall on the way to it."

func (e *examination) checkLatency() {
	var unreachable, nodes, volumes []string
	for _, node := range e.nodes {
		if node.Unreachable {
			unreachable = append(unreachable, fmt.Sprintf("%s (%s)", node.Name, node.Address))
		}
		if node.Slow {
			nodes = append(nodes, fmt.Sprintf("%s (now %v)", node.Name, node.Latency))
		}
		for _, v := range node.Volumes {
			if v.Slow {
				volumes = append(volumes, fmt.Sprintf("%s:%s (now %v)", node.Name, v.Dir, v.Latency))
			}
		}
	}
	if len(unreachable) > 0 {
		e.report(wire.SeverityWarn, wire.CodeNodeUnreachable, mendAddress,
			"%s heartbeats, but cannot be reached by %s: %s.", english.Plural(len(unreachable), "DataNode sends", "DataNodes send"), e.status.Active, some(unreachable))
	}
	if len(nodes) > 0 {
		e.report(wire.SeverityWarn, wire.CodeNodeSlow, "Check the host's processor, swap and network. The warning ends within a minute of its recovery.",
			"%s far slower than the others, and avoided by readers and writers: %s.", english.Plural(len(nodes), "DataNode is", "DataNodes are"), some(nodes))
	}
	if len(volumes) > 0 {
		e.report(wire.SeverityWarn, wire.CodeVolumeSlow, "Check the disk with `iostat -x` and `dmesg` on its host. To replace it, start with `dfsctl node drain-volume`. The warning ends within a minute of its recovery.",
			"%s slow or frozen, and avoided by readers and writers: %s.", english.Plural(len(volumes), "volume is", "volumes are"), some(volumes))
	}
}
