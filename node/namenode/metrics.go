package namenode

import (
	"dfsctl/node/metrics"
	"dfsctl/wire/rpc"
)

// clusterView is the status as the NameNode itself would be told it. Its cost grows with the
// DataNodes, and not with files or blocks.
func (n *nameNode) clusterView() (metrics.Cluster, bool) {
	o := n.office.Load()
	if o == nil {
		return metrics.Cluster{}, false
	}
	self := n.config.Credentials.Current()
	q := &request{office: o, Call: &rpc.Call{Caller: &rpc.Caller{Identity: self.Identity, Expires: self.Expires}}}
	n.mu.RLock()
	defer n.mu.RUnlock()
	status, err := q.status(nil)
	return metrics.Cluster{ClusterStatus: status, DataNodes: n.replicas.Nodes(n.clock.now())}, err == nil
}
