package rpc

import (
	"context"
	"io"
	"time"

	"dfsctl/wire"
)

// pieceTimeout bounds the wait for each piece of an image.
const pieceTimeout = 30 * time.Second

// FetchImage copies the file of a member's image to w. The file's own checksum is yet to be verified.
func FetchImage(ctx context.Context, conn *Conn, txid wire.TxID, w io.Writer) error {
	request := wire.ReadImageRequest{TxID: txid}
	for {
		piece, cancel := context.WithTimeout(ctx, pieceTimeout)
		reply, payload, err := Exchange(piece, conn, wire.ReadImage, &request, nil)
		cancel()
		if err != nil {
			return err
		}
		n, err := w.Write(payload.Bytes())
		payload.Release()
		if request.Offset += int64(n); err != nil || request.Offset >= reply.Size {
			return err
		}
		if n == 0 {
			return wire.Failed.Errorf("%v sent only %d of its image's %d bytes", conn.endpoint, request.Offset, reply.Size)
		}
	}
}
