package hdfssource

import (
	"context"
	"net"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// dataNodeTimeout bounds the wait for a DataNode to take a connection, since another has the block too.
const dataNodeTimeout = 5 * time.Second

// connection is a client of one NameNode, and of one DataNode at a time. It owns the library's sockets,
// because the library sets no deadlines for DataNodes, takes no context, and does not close those that fail.
type connection struct {
	index   int
	address string
	timeout time.Duration

	client             *hdfs.Client
	nameNode, dataNode *socket
	// dialErr is why the NameNode could not be reached.
	dialErr error
	closed  bool
}

func (c *connection) connect(ctx context.Context, s site) error {
	options, err := s.options()
	if err != nil {
		return err
	}
	if c.nameNode, c.dialErr = dial(ctx, c.address, c.timeout, c.timeout); c.dialErr != nil {
		return c.explain(c.dialErr)
	}
	options.Addresses = []string{c.address}
	options.NamenodeDialFunc = func(context.Context, string, string) (net.Conn, error) { return c.nameNode, nil }
	options.DatanodeDialFunc = func(_ context.Context, _, address string) (_ net.Conn, err error) {
		c.hangUpDataNode()
		if c.dataNode, err = dial(ctx, address, min(c.timeout, dataNodeTimeout), c.timeout); err != nil {
			return nil, err
		}
		_ = c.dataNode.Conn.(*net.TCPConn).SetLinger(0) // each block has its own connection, and small files would use up the ports
		return c.dataNode, nil
	}
	c.client, err = hdfs.NewClient(options)
	return c.explain(err)
}

// isUp reports whether the NameNode can be called. The library closes the socket after a failure, and if it is a standby's.
func (c *connection) isUp() bool { return c.client != nil && !c.nameNode.closed.Load() }

func (c *connection) hangUpDataNode() {
	if c.dataNode != nil {
		c.dataNode.Close()
		c.dataNode = nil
	}
}

func (c *connection) close() {
	if c.closed {
		return
	}
	c.closed = true
	if c.hangUpDataNode(); c.nameNode != nil {
		c.nameNode.Close() // first, since the library waits for a call that is under way
	}
	if c.client != nil {
		c.client.Close()
	}
}
