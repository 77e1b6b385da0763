package client

import (
	"context"
	"io"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// ObjectOptions make a Put that of an object, or of a part of one. They need format level 2.
type ObjectOptions struct {
	// Digests, if set, is called once the source has ended. The file keeps what it returns.
	Digests func() *wire.Digests
	// IfETag is a condition on the file that is replaced.
	IfETag wire.ETag
	// Multipart, if set, is the upload of the path that gets the bytes, as the part with the number Part.
	Multipart wire.FileID
	Part      int
}

// apply adds the options, which may be nil, to a request.
func (o *ObjectOptions) apply(r *wire.CreateRequest) {
	if o != nil {
		r.Object, r.IfETag, r.Multipart, r.Part = true, o.IfETag, o.Multipart, o.Part
	}
}

func (o *ObjectOptions) digests() *wire.Digests {
	if o == nil || o.Digests == nil {
		return nil
	}
	return o.Digests()
}

// ListObjects makes one call, and visits each object of the page. The row is valid only during the visit.
func (c *Client) ListObjects(ctx context.Context, request wire.ListObjectsRequest, visit func(*wire.ListedObject)) (reply wire.ListObjectsReply, err error) {
	var page *wire.Buffer
	err = throughLinks(ctx, c, wire.ListObjects, &request, func() error {
		return c.read(ctx, wire.ListObjects.Standbys, func(ctx context.Context, conn *rpc.Conn) (err error) {
			reply, page, err = rpc.Exchange(ctx, conn, wire.ListObjects, &request, nil)
			return err
		})
	})
	defer page.Release()
	if err == nil {
		err = wire.ParseObjects(page.Bytes(), visit)
	}
	return reply, at(request.Path, err)
}

// ObjectReader reads one span of a file, once.
type ObjectReader struct {
	wire.Object
	// Offset and Length are the part of the span that the file has.
	Offset, Length int64
	reader         *Reader
}

// OpenObject opens length bytes of a file from offset, and finds only their blocks. A negative offset counts
// from the end, and a length of 0 means all the rest.
func (c *Client) OpenObject(ctx context.Context, path string, offset, length int64) (*ObjectReader, error) {
	located, err := c.locate(ctx, wire.LocateRequest{Path: path, Offset: offset, Length: length, Object: true})
	if err != nil {
		return nil, err
	} else if located.Object == nil {
		return nil, wire.Incompatible.Errorf("the NameNode does not describe objects").At(path)
	}
	o := &ObjectReader{Object: wire.Object{Status: located.Status, ObjectInfo: *located.Object}}
	o.Offset, o.Length = wire.Span(offset, length, located.Status.Size)
	located.Status.Size = o.Offset + o.Length // so that nothing beyond is read ahead
	o.reader = c.newReader(ctx, path, located.Status, located.Blocks)
	o.reader.position, o.reader.streak = o.Offset, min(o.Length, fullStreak)
	return o, nil
}

func (o *ObjectReader) left() int64 { return max(o.Offset+o.Length-o.reader.position, 0) }

func (o *ObjectReader) Read(p []byte) (int, error) {
	return o.reader.Read(p[:min(int64(len(p)), o.left())])
}

// WriteTo writes the rest of the span to w, straight from the reader's own buffers.
func (o *ObjectReader) WriteTo(w io.Writer) (total int64, err error) {
	if o.Length < min(o.Status.Size, directPiece) { // the reader would take it for all of a small file, and fetch a whole piece
		buffer := wire.NewBuffer(int(o.Length))
		defer buffer.Release()
		return o.writeThrough(w, buffer.B[:o.left()])
	}
	for r := o.reader; o.left() > 0; {
		if err := r.check(r.position); err != nil {
			return total, err
		}
		data, err := r.peek(0)
		if err != nil {
			return total, err
		}
		n, err := w.Write(data[:min(int64(len(data)), o.left())])
		if r.advance(n); err != nil {
			return total + int64(n), err
		}
		total += int64(n)
	}
	return total, nil
}

func (o *ObjectReader) writeThrough(w io.Writer, buffer []byte) (int64, error) {
	if _, err := o.reader.ReadAt(buffer, o.reader.position); err != nil {
		return 0, err
	}
	n, err := w.Write(buffer)
	o.reader.position += int64(n)
	return int64(n), err
}

// Close frees the reader's memory and descriptors. The error is always nil.
func (o *ObjectReader) Close() error { return o.reader.Close() }
