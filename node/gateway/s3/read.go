package s3

import (
	"cmp"
	"fmt"
	"net/http"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// stat describes an object, in one call if it exists.
func (q *request) stat(o object) (found wire.Object, err error) {
	if err = o.checkRead(); err == nil {
		found, err = client.Query(q.ctx, q.caller.Client, wire.StatObject, &wire.PathRequest{Path: o.path()})
	}
	if err == nil && found.Status.Dir != o.isMarker() {
		err = wire.NotFound.At(o.path())
	}
	return found, q.absent(o, err)
}

// open opens a span of an object that is a file.
func (q *request) open(o object, s span) (file *client.ObjectReader, err error) {
	if err = o.checkRead(); err == nil {
		file, err = q.caller.OpenObject(q.ctx, o.path(), s.offset, s.length)
	}
	return file, q.absent(o, err)
}

// absent tells a missing bucket from a missing key, and returns any other error as it is.
func (q *request) absent(o object, err error) error {
	if err == nil || !isAbsence(err) {
		return err
	}
	if q.http.Method != http.MethodHead { // whose reply has no room for the difference
		if _, err := q.statBucket(o.bucket); err != nil {
			return err
		}
	}
	return noSuchKey.errorf("The specified key does not exist.")
}

// checkReadParameters treats every object as having one part.
func (q *request) checkReadParameters() error {
	if q.query.Has("partNumber") && q.query.Get("partNumber") != "1" {
		return invalidPartNumber.errorf("An object here is read as one part. Use Range to read some of it.")
	}
	return checkVersion(q.query.Get("versionId"))
}

func (q *request) headObject() error {
	if err := q.checkReadParameters(); err != nil {
		return err
	}
	o, err := q.stat(q.object)
	if err == nil {
		s, ranged := parseRange(q.header("Range"))
		_, err = q.describe(&o, s, ranged && q.mayRange(&o))
	}
	return err
}

func (q *request) getObject() error {
	if q.isMarker() {
		return q.headObject()
	}
	if err := q.checkReadParameters(); err != nil {
		return err
	}
	return q.transfer(func() error {
		s, ranged := parseRange(q.header("Range"))
		file, err := q.open(q.object, s)
		if err == nil && ranged && !q.mayRange(&file.Object) {
			_ = file.Close()
			s, ranged = span{}, false
			file, err = q.open(q.object, s)
		}
		if err != nil {
			return err
		}
		defer file.Close()
		if wanted, err := q.describe(&file.Object, s, ranged); !wanted {
			return err
		}
		_, err = file.WriteTo(&q.reply)
		return err
	})
}

// mayRange keeps a download that is resumed from joining two versions. A date will not do, since two may have the same.
func (q *request) mayRange(o *wire.Object) bool {
	version := q.header("If-Range")
	return version == "" || version == quoted(o.ETag)
}

// describe sets the header for a span of an object, and reports whether its bytes are wanted.
func (q *request) describe(o *wire.Object, s span, ranged bool) (wanted bool, err error) {
	unmodified, err := checkRead(q.http.Header, "", o)
	if err != nil {
		return false, err
	}
	q.set("ETag", quoted(o.ETag))
	q.set("Last-Modified", o.Status.ModTime.Std().UTC().Format(http.TimeFormat))
	if unmodified {
		q.begin(http.StatusNotModified)
		return false, nil
	}
	size := o.Status.Size
	offset, length := wire.Span(s.offset, s.length, size)
	switch {
	case ranged && length == 0:
		q.set("Content-Range", fmt.Sprintf("bytes */%d", size))
		return false, invalidRange.errorf("The requested range is not satisfiable")
	case ranged || q.query.Has("partNumber") && size > 0:
		q.set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", offset, offset+length-1, size))
		q.success = http.StatusPartialContent
	case q.header("X-Amz-Checksum-Mode") == "ENABLED":
		q.setChecksum(o.Digests)
	}
	q.setLength(length)
	q.set("Accept-Ranges", "bytes")
	// One user's HTML must not run with the credentials that a browser has for another.
	q.set("Content-Security-Policy", "sandbox")
	q.set("X-Content-Type-Options", "nosniff")
	if q.set("Content-Type", "application/octet-stream"); o.Status.Dir {
		q.set("Content-Type", "application/x-directory")
	}
	q.setMetadata(o.Xattrs)
	for parameter := range q.query {
		if name := overrides[parameter]; name != "" {
			q.setText(name, q.query.Get(parameter))
		}
	}
	return true, nil
}

// getTagging says that there are no tags, which the AWS CLI asks before it copies a large object.
func (q *request) getTagging() error {
	_, err := q.stat(q.object)
	if err := cmp.Or(checkVersion(q.query.Get("versionId")), err); err != nil {
		return err
	}
	d := newDocument("Tagging", 0)
	d.text("TagSet", "")
	return q.send(d)
}
