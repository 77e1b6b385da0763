package client

import (
	"context"
	"io"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// Backup has the active write an image of all that it has applied, and copies that file to w.
// The caller verifies the copy. After an error, w may hold a part of it.
func (c *Client) Backup(ctx context.Context, w io.Writer) (image wire.ImageInfo, err error) {
	var holder *rpc.Conn
	_, err = c.callNameNode(ctx, func(_ context.Context, conn *rpc.Conn) (err error) {
		holder = conn
		image, err = callPatiently(ctx, conn, c.attemptTimeout, wire.Checkpoint, &wire.Empty{})
		return err
	})
	if err != nil {
		return image, err
	}
	return image, rpc.FetchImage(ctx, holder, image.TxID, w)
}
