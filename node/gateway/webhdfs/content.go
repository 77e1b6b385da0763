package webhdfs

import (
	"encoding/hex"
	"io"
	"strconv"

	"dfsctl/node/gateway"
	"dfsctl/wire"
)

func (q *request) stream(transfer func() error) error {
	return q.gateway.Transfer(q.ctx, q.caller, q.conn, transfer)
}

// span reads the parameters offset and length, of a file of that size.
func (q *request) span(size int64) (offset, length int64, err error) {
	offset, length = q.number("offset", 0), q.number("length", -1)
	if length < 0 || length > size-offset {
		length = max(size-offset, 0)
	}
	return offset, length, q.invalid
}

func (q *request) spanToRead(size int64) (offset, length int64, err error) {
	if offset, length, err = q.span(size); err == nil && offset > size {
		err = wire.Invalid.Errorf("it has %d bytes, so it cannot be read at %d", size, offset).At(q.path)
	}
	return offset, length, err
}

// prepareOpen finds all the errors that it can, because not every client looks for them in the second step.
func (q *request) prepareOpen() error {
	status, err := q.fs.CheckOpen(q.ctx, q.path)
	if err == nil {
		_, _, err = q.spanToRead(status.Size)
	}
	return err
}

func (q *request) open() error {
	return q.stream(func() error {
		file, err := q.fs.Open(q.ctx, q.path)
		if err != nil {
			return err
		}
		defer file.Close()
		offset, length, err := q.spanToRead(file.Status().Size)
		if err != nil {
			return err
		}
		if _, err := file.Seek(offset, io.SeekStart); err != nil {
			return err
		}
		q.setType("application/octet-stream")
		q.w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
		if offset+length == file.Status().Size {
			_, err = file.WriteTo(q.reply) // straight from the reader's own buffers
			return err
		}
		buffer := wire.NewBuffer(int(min(length+1, gateway.WriteBatch)))
		defer buffer.Release()
		_, err = io.CopyBuffer(q.reply, io.LimitReader(file, length), buffer.B)
		return err
	})
}

// checksum is of the one kind that Hadoop's WebHDFS client takes.
func (q *request) checksum() error {
	return q.stream(func() error {
		sum, err := q.fs.MD5Checksum(q.ctx, q.path)
		if err != nil {
			return err
		}
		return q.json(object{"FileChecksum": object{"algorithm": sum.Algorithm, "bytes": hex.EncodeToString(sum.Bytes), "length": len(sum.Bytes)}})
	})
}
