//go:build linux

package processes

import (
	"fmt"
	"math/rand/v2"
	"path"
	"path/filepath"
	"time"

	"dfsctl/wire"
)

// callTimeout is when the client of a gateway or a mount gives up. Some faults outlast it.
const callTimeout = 3 * time.Second

const tokenLife = 1000 * time.Hour

var tokenHolder = wire.TokenHolder{User: "admin", Admin: true}

// gateway is a node on the clients' host.
type gateway struct {
	*node
	hdfsAddress string
	token       wire.IssuedToken
}

func (c *cluster) newGateway() *gateway {
	ip := "127.0.0.1" // plain HTTP and Hadoop's protocol need loopback
	if !c.network.bridged {
		ip = c.network.prefix + "1"
	}
	n := &node{host: c.network.clients, cluster: c, role: "gateway", name: "gw1", dir: filepath.Join(c.dir, "gw1"), address: ip + ":18020", old: *upgrade}
	g := &gateway{node: n, hdfsAddress: ip + ":18022"}
	n.settings = []string{"listen=" + n.address, "http=" + ip + ":18021"}
	n.newSettings = []string{"hdfs_listen=" + g.hdfsAddress}
	return g
}

// draftOf names a file to be written and then renamed to target. It is outside target's directory, whose listings are checked.
func draftOf(target string) string { return fmt.Sprintf("%s.%x", path.Dir(target), rand.Uint64()) }

// failsAs gives an error a kind.
func failsAs(kind wire.Kind, err error) error {
	if err == nil {
		return nil
	}
	return kind.Errorf("%v", err)
}
