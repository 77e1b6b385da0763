package s3

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// checkSource judges the conditions on what is copied.
func (q *request) checkSource(source *wire.Object) error {
	unmodified, err := checkRead(q.http.Header, "X-Amz-Copy-Source-", source)
	if unmodified {
		return errPrecondition
	}
	return err
}

// copying is a CopyObject request.
type copying struct {
	newObject
	from object
	// replace says that the copy gets the request's metadata, and not the source's.
	replace bool
	// checksum, if set, is the one that the copy is to have.
	checksum *checksum
}

func (q *request) copyObject() (err error) {
	var c copying
	var errSource, errChecksum error
	c.newObject, err = q.newObject()
	c.from, errSource = parseCopySource(q.header("X-Amz-Copy-Source"))
	c.checksum, errChecksum = checksumNamed(q.header("X-Amz-Checksum-Algorithm"))
	directive := cmp.Or(q.header("X-Amz-Metadata-Directive"), "COPY")
	switch c.replace = directive == "REPLACE"; {
	case cmp.Or(err, errSource, errChecksum) != nil:
		return cmp.Or(err, errSource, errChecksum)
	case !c.replace && directive != "COPY" || q.header("X-Amz-Copy-Source-Range") != "":
		return invalidArgument.errorf("x-amz-metadata-directive must be COPY or REPLACE, and only a part can be copied from a range.")
	case c.from == q.object && !c.replace:
		return invalidRequest.errorf("This copy request is illegal because it is trying to copy an object to itself without changing the object's metadata.")
	}
	made, err := q.copy(&c)
	if err != nil {
		return q.refused(err)
	}
	d := newDocument("CopyObjectResult", 0)
	d.text("ETag", quoted(made.ETag))
	d.time("LastModified", wire.TimeOf(time.Now()))
	d.checksum(made.Digests)
	return q.send(d)
}

// copy takes the cheapest way that is open to it.
func (q *request) copy(c *copying) (made wire.ObjectInfo, err error) {
	source, err := q.stat(c.from)
	if err != nil {
		return made, err
	} else if err := q.checkSource(&source); err != nil {
		return made, err
	}
	if !c.replace {
		c.metadata = metadataIn(source.Xattrs)
	}
	sameChecksum := c.checksum == nil || source.Digests != nil && source.Digests.Kind == c.checksum.kind
	switch {
	case q.isMarker() && source.Status.Size > 0:
		return made, errMarkerWithContent
	case q.isMarker():
		return wire.ObjectInfo{ETag: wire.EmptyETag}, q.putMarker(plainBody(strings.NewReader(""), 0), c.writeCondition)
	case c.from.isMarker():
		return wire.ObjectInfo{ETag: wire.EmptyETag}, q.store(plainBody(strings.NewReader(""), 0), c.options())
	case sameChecksum && c.from == q.object && c.writeCondition == writeCondition{overwrite: true}:
		return source.ObjectInfo, q.replaceMetadata(&source, c.metadata)
	case sameChecksum:
		reply, err := client.Change(q.ctx, q.caller.Client, wire.CopyObject, &wire.CopyObjectRequest{
			From: c.from.path(), To: q.path(), If: source.Status.Unchanged(), Xattrs: c.metadata, Overwrite: c.overwrite, IfETag: c.etag,
		})
		if err != nil || reply.Copied {
			return source.ObjectInfo, err
		}
	}
	return q.copyBytes(c)
}

// replaceMetadata changes a file in place, so that no version goes to the trash.
func (q *request) replaceMetadata(o *wire.Object, metadata wire.Xattrs) error {
	others := slices.DeleteFunc(o.Xattrs, func(x wire.Xattr) bool {
		return isMetadata(x) || !q.caller.Admin && !strings.HasPrefix(x.Name, wire.XattrUser)
	})
	attributes := wire.Attributes{Xattrs: new(append(others, metadata...)), ModTime: new(wire.TimeOf(time.Now()))}
	err := q.caller.SetAttributesIf(q.ctx, q.path(), attributes, o.Status.Unchanged())
	if wire.KindOf(err) == wire.Changed {
		return operationAborted.because(err)
	}
	return err
}

func (q *request) copyBytes(c *copying) (made wire.ObjectInfo, err error) {
	err = q.withSource(c.from, span{}, func(source *client.ObjectReader) error {
		if !c.replace {
			c.metadata = metadataIn(source.Xattrs)
		}
		b, options := plainBody(source, source.Length), c.options()
		if b.compute(c.checksum); c.checksum == nil && source.Digests != nil {
			b.compute(checksumOf(source.Digests.Kind))
		}
		if !everyoneReads(&source.Status) {
			options.Mode = new(wire.Mode(0o600))
		}
		if err := q.store(b, options); err != nil {
			return err
		}
		made = wire.ObjectInfo{ETag: b.digests.ETag(), Digests: b.digests}
		return nil
	})
	return made, err
}

func everyoneReads(s *wire.FileStatus) bool { return s.Mode&0o044 == 0o044 && !s.HasACL }

// withSource opens what is copied, for as long as use runs.
func (q *request) withSource(from object, s span, use func(*client.ObjectReader) error) error {
	return q.transfer(func() error {
		source, err := q.open(from, s)
		if err != nil {
			return err
		}
		defer source.Close()
		if err := q.checkSource(&source.Object); err != nil {
			return err
		}
		return use(source)
	})
}

// rightsOf returns the group, the mode and the ACL of a source that is open.
func (q *request) rightsOf(from object, opened *wire.FileStatus) (wire.Attributes, error) {
	rights := wire.Attributes{Group: opened.Group, Mode: new(opened.Mode & 0o777)}
	if !opened.HasACL {
		return rights, nil
	}
	status, acl, err := q.caller.StatACL(q.ctx, from.path())
	if rights.ACL = &acl; err == nil && status.ID != opened.ID {
		return rights, operationAborted.errorf("The source was replaced while it was being copied.")
	}
	return rights, err
}

func (q *request) copyPart() error {
	from, err := parseCopySource(q.header("X-Amz-Copy-Source"))
	if err != nil {
		return err
	}
	s, ranged := parseRange(q.header("X-Amz-Copy-Source-Range"))
	if q.header("X-Amz-Copy-Source-Range") != "" && (!ranged || s.length == 0) {
		return invalidArgument.errorf("x-amz-copy-source-range must be bytes=FIRST-LAST.")
	} else if from.isMarker() {
		return invalidArgument.errorf("A directory has no bytes to copy.")
	}
	return q.withSource(from, s, func(source *client.ObjectReader) error {
		if ranged && source.Length != s.length {
			return invalidRange.errorf("The source has %d bytes, and the range ends after them.", source.Status.Size)
		}
		rights, err := q.rightsOf(from, &source.Status)
		if err != nil {
			return err
		}
		b := plainBody(source, source.Length)
		if err := q.storePart(b, rights); err != nil {
			return err
		}
		d := newDocument("CopyPartResult", 0)
		d.text("ETag", quoted(b.digests.ETag()))
		d.time("LastModified", wire.TimeOf(time.Now()))
		d.checksum(b.digests)
		return q.send(d)
	})
}
