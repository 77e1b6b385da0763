package daemon

import (
	"context"
	"fmt"
	"net"

	"dfsctl/cli/internal/settings"
	"dfsctl/node/gateway"
	"dfsctl/node/gateway/hadoop"
)

// listenHDFS returns what serves hdfs:// beside a gateway's own port, or nil. Other programs use the default port too,
// HDFS among them, so only an address that somebody has asked for keeps the gateway from starting.
func (p *process) listenHDFS() (func(context.Context, *gateway.Gateway) error, error) {
	if p.Conf.HDFSListen == settings.Off {
		return nil, nil
	}
	listener, err := net.Listen("tcp", p.Conf.HDFSListen)
	switch {
	case err != nil && p.Conf.IsSet("hdfs_listen"):
		return nil, fmt.Errorf("%w; free that address, or set hdfs_listen to another, or to off", err)
	case err != nil:
		p.log.Warn("not serving hdfs://; free its address and restart, or set hdfs_listen to another, or to off", "error", err)
		return nil, nil
	}
	p.log.Info("serving hdfs://", "hdfs_listen", p.Conf.HDFSListen)
	return hadoop.Config{Listener: listener, Meter: p.metrics.HDFSMeter(), LeaseLife: hadoop.DefaultLeaseLife, StopGrace: hadoop.DefaultStopGrace}.Serve, nil
}
