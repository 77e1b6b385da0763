package s3

import (
	"cmp"
	"errors"
	"io"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// newObject is what a request that writes an object says of it.
type newObject struct {
	writeCondition
	metadata wire.Xattrs
}

func (q *request) newObject() (n newObject, err error) {
	var errMetadata error
	n.writeCondition, err = q.writeCondition()
	n.metadata, errMetadata = metadataOf(q.http.Header)
	return n, cmp.Or(q.checkNew(), err, errMetadata)
}

func (n *newObject) options() client.CreateOptions {
	options := client.CreateOptions{Overwrite: n.overwrite, Object: &client.ObjectOptions{IfETag: n.etag}}
	if len(n.metadata) > 0 {
		options.Xattrs = &n.metadata
	}
	return options
}

func (q *request) putObject() error {
	n, err := q.newObject()
	if err != nil {
		return err
	}
	b, err := q.content()
	if err != nil {
		return err
	}
	err = q.transfer(func() error {
		if q.isMarker() {
			return q.putMarker(b, n.writeCondition)
		}
		return q.refused(q.store(b, n.options()))
	})
	if err == nil {
		q.set("ETag", quoted(b.digests.ETag()))
		q.setChecksum(b.digests)
	}
	return err
}

// store gives the request's key to a body, once all of that is verified and durable.
func (q *request) store(b *body, options client.CreateOptions) error {
	options.SizeHint, options.Object.Digests = max(b.length, 0), func() *wire.Digests { return b.digests }
	_, err := q.caller.Put(q.ctx, q.path(), b, options)
	if f, invalid := errors.AsType[*failure](b.err); invalid {
		return f
	} else if err != nil && q.upload.Cut() {
		return incompleteBody.because(err)
	}
	return err
}

// refused names a missing bucket as the reason why an object could not be written, and returns any other error as it is.
func (q *request) refused(err error) error {
	if kind := wire.KindOf(err); kind == wire.NotFound || kind == wire.NotDirectory {
		if _, err := q.statBucket(q.bucket); err != nil {
			return err
		}
	}
	return err
}

var errMarkerWithContent = invalidArgument.errorf("A key that ends in a slash names a directory, which cannot have content.")

// putMarker makes the directory that a key with a slash at its end stands for.
func (q *request) putMarker(b *body, c writeCondition) error {
	if c.etag != "" {
		return notImplemented.errorf("A key that ends in a slash takes no If-Match.")
	}
	if n, err := io.Copy(io.Discard, io.LimitReader(b, 1)); err != nil {
		return err
	} else if n > 0 {
		return errMarkerWithContent
	}
	_, err := client.Change(q.ctx, q.caller.Client, wire.Mkdir, &wire.MkdirRequest{Path: q.path(), Mode: wire.FullDirMode, Masked: true, Parents: c.overwrite, Object: true})
	if errors.Is(err, wire.Exists) && c.overwrite {
		return parentIsFile.errorf("A file has this key without the slash, and no directory can have its name too.")
	}
	return q.refused(err)
}
