package s3

import (
	"errors"
	"net/http"
	"net/netip"
	"strings"

	"dfsctl/node/gateway"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/pattern"
)

const maxBuckets = 10_000

// statBucket describes a directory at the top.
func (q *request) statBucket(name string) (status wire.FileStatus, err error) {
	bucket := object{bucket: name}
	if err = bucket.checkChange(); err == nil {
		status, err = q.caller.Stat(q.ctx, bucket.path())
	}
	if err == nil && !status.Dir || err != nil && isAbsence(err) {
		return status, noSuchBucket.errorf("The specified bucket does not exist. A bucket is a directory at the top of the tree.")
	}
	return status, err
}

func (q *request) headBucket() error {
	if _, err := q.statBucket(q.bucket); err != nil {
		return err
	}
	return q.caller.CheckAccess(q.ctx, "/"+q.bucket, wire.MaySearch)
}

// emptyDocument serves a bucket's setting that is always as it is when nobody has set it.
func emptyDocument(root string) func(*request) error {
	return func(q *request) error {
		if err := q.headBucket(); err != nil {
			return err
		}
		return q.send(newDocument(root, 0))
	}
}

var bucketName = pattern.Lazy(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)

func checkBucketName(name string) error {
	_, notAddress := netip.ParseAddr(name)
	if !bucketName().MatchString(name) || notAddress == nil || strings.Contains(name, "..") || strings.Contains(name, ".-") || strings.Contains(name, "-.") {
		return invalidBucketName.errorf("A new bucket's name has 3 to 63 lower-case letters, digits, dots and dashes, as a host's name does.")
	}
	return nil
}

// createBucket accepts one that the caller already has the use of, because many clients ask for it before each upload.
func (q *request) createBucket() error {
	_, err := q.statBucket(q.bucket)
	if err != nil && failureOf(err).code == noSuchBucket {
		if err = checkBucketName(q.bucket); err == nil {
			err = q.caller.MkdirWith(q.ctx, q.path(), client.MkdirOptions{})
		}
		if errors.Is(err, wire.Denied) {
			return accessDenied.errorf("%v. Ask an administrator to make the directory and give it to you.", err)
		} else if errors.Is(err, wire.Exists) {
			if _, err = q.statBucket(q.bucket); err != nil {
				return bucketExists.errorf("A file has that name.")
			}
		}
	}
	if err != nil {
		return err
	}
	if err = q.caller.CheckAccess(q.ctx, "/"+q.bucket, wire.MayWrite|wire.MaySearch); errors.Is(err, wire.Denied) {
		return bucketExists.errorf("The bucket exists, and you may not write at its top.")
	}
	q.set("Location", string(appendURIEncoded(nil, q.path(), true)))
	return err
}

func (q *request) deleteBucket() error {
	if _, err := q.statBucket(q.bucket); err != nil {
		return err
	}
	_, err := client.Change(q.ctx, q.caller.Client, wire.Delete, &wire.DeleteRequest{Path: q.path(), Object: wire.BucketObject})
	if errors.Is(err, wire.NotEmpty) {
		return bucketNotEmpty.because(err)
	} else if err == nil {
		q.begin(http.StatusNoContent)
	}
	return err
}

// listBuckets leaves out those that the caller may not enter.
func (q *request) listBuckets() error {
	limit, err := q.count("max-buckets", maxBuckets)
	if err != nil {
		return err
	}
	prefix, last := q.query.Get("prefix"), q.query.Get("continuation-token")
	d := newDocument("ListAllMyBucketsResult", 0)
	d.user("Owner", q.caller.User)
	d.open("Buckets")
	more := false
	for entry, err := range q.caller.List(q.ctx, "/") {
		if err != nil {
			return err
		}
		// A name that XML cannot hold would keep everyone from listing the others.
		if !entry.Dir || entry.Name <= last || !strings.HasPrefix(entry.Name, prefix) || entry.Name == gateway.WebHDFSRoot || printable(entry.Name) != entry.Name {
			continue
		}
		if entry.HasACL || entry.Mode&0o111 != 0o111 {
			if err := q.caller.CheckAccess(q.ctx, "/"+entry.Name, wire.MaySearch); errors.Is(err, wire.Denied) || errors.Is(err, wire.NotFound) {
				continue
			} else if err != nil {
				return err
			}
		}
		if more = limit == 0; more {
			break
		}
		d.open("Bucket")
		d.text("Name", entry.Name)
		d.time("CreationDate", entry.AccessTime)
		d.close("Bucket")
		limit, last = limit-1, entry.Name
	}
	if d.close("Buckets"); more {
		d.text("ContinuationToken", last)
	}
	return q.send(d)
}
