package client

import (
	"context"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// QueryPatiently is Query for a call that takes as long as its job is large. It waits until ctx ends,
// for as long as the NameNode answers pings.
func QueryPatiently[Request, Reply any](ctx context.Context, c *Client, op wire.Op[Request, Reply], request *Request) (reply Reply, err error) {
	err = throughLinks(ctx, c, op, request, func() error {
		_, err := c.callNameNode(ctx, func(_ context.Context, conn *rpc.Conn) (err error) {
			reply, err = callPatiently(ctx, conn, c.attemptTimeout, op, request)
			return err
		})
		return err
	})
	return reply, err
}

// CallNode makes one attempt at a call on one node, within the client's timeout.
func CallNode[Request, Reply any](ctx context.Context, c *Client, node wire.Endpoint, op wire.Op[Request, Reply], request *Request) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	conn, err := c.pool.Conn(ctx, node)
	if err != nil {
		return reply, err
	}
	return rpc.Invoke(ctx, conn, op, request)
}
