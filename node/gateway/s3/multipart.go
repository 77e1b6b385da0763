package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

var errNoSuchUpload = noSuchUpload.errorf("The specified upload does not exist. It may have been completed or aborted, or have expired.")

// uploadIDText has a fixed width, so that the IDs sort as text too.
func uploadIDText(id wire.FileID) string { return fmt.Sprintf("%016x", uint64(id)) }

// parseUploadID returns 0, which no upload has, for any other text.
func parseUploadID(text string) wire.FileID {
	if id, err := strconv.ParseUint(text, 16, 64); err == nil {
		return wire.FileID(id)
	}
	return 0
}

func (q *request) uploadID() wire.FileID { return parseUploadID(q.query.Get("uploadId")) }

// noUpload returns err as it is, unless it says that the upload is gone.
func (q *request) noUpload(err error) error {
	if errors.Is(err, wire.NotFound) {
		return cmp.Or(errorOf(q.statBucket(q.bucket)), error(noSuchUpload.because(err)))
	}
	return err
}

func errorOf[T any](_ T, err error) error { return err }

// parts describes the request's upload, and up to limit of its parts after a number.
func (q *request) parts(after, limit int) (wire.ListPartsReply, error) {
	if q.isMarker() {
		return wire.ListPartsReply{}, errNoSuchUpload
	}
	reply, err := client.Query(q.ctx, q.caller.Client, wire.ListParts, &wire.ListPartsRequest{Path: q.path(), Multipart: q.uploadID(), After: after, Limit: limit})
	return reply, q.noUpload(err)
}

func (q *request) beginMultipart() error {
	n, err := q.newObject()
	c, errChecksum := checksumNamed(q.header("X-Amz-Checksum-Algorithm"))
	if err := cmp.Or(err, errChecksum); err != nil {
		return err
	} else if q.isMarker() {
		return errMarkerWithContent
	} else if n.writeCondition != (writeCondition{overwrite: true}) {
		return notImplemented.errorf("A condition goes with the request that completes the upload.")
	}
	r := &wire.BeginMultipartRequest{Path: q.path(), Xattrs: n.metadata}
	if c != nil {
		asked := cmp.Or(q.header("X-Amz-Checksum-Type"), checksumType(c.kind != wire.ChecksumCRC64NVME))
		if r.Kind, r.Composite = c.kind, asked == checksumType(true); asked != checksumType(r.Composite) || !r.Composite && c.polynomial == 0 {
			return invalidRequest.errorf("The checksum type %.32q cannot be used with %s.", asked, c.name)
		}
		q.set("x-amz-checksum-algorithm", c.name)
		q.set("x-amz-checksum-type", asked)
	}
	upload, err := client.Change(q.ctx, q.caller.Client, wire.BeginMultipart, r)
	if err != nil {
		return q.refused(err)
	}
	d := q.uploadDocument("InitiateMultipartUploadResult", 0)
	d.text("UploadId", uploadIDText(upload.ID))
	return q.send(d)
}

func (q *request) uploadDocument(root string, rows int) *document {
	d := newDocument(root, rows)
	d.text("Bucket", q.bucket)
	d.text("Key", printable(q.key))
	return d
}

func (q *request) putPart() error {
	b, err := q.content()
	if err != nil {
		return err
	}
	if err = q.transfer(func() error { return q.storePart(b, wire.Attributes{}) }); err == nil {
		q.set("ETag", quoted(b.digests.ETag()))
		q.setChecksum(b.digests)
	}
	return err
}

// storePart gives a part the checksum that its upload needs, even if the caller has sent none.
// The object will let nobody read it whom the part's rights keep out.
func (q *request) storePart(b *body, rights wire.Attributes) error {
	number, err := strconv.Atoi(q.query.Get("partNumber"))
	if err != nil || number < 1 || number > wire.MaxParts {
		return invalidArgument.errorf("partNumber must be from 1 to %d.", wire.MaxParts)
	}
	listed, err := q.parts(0, 0)
	if err != nil {
		return err
	}
	if needed := checksumOf(listed.Multipart.Kind); b.checksum == nil {
		b.compute(needed)
	} else if needed != nil && needed != b.checksum {
		return invalidRequest.errorf("The upload was begun with the checksum %s, and the part has %s.", needed.name, b.checksum.name)
	}
	return q.noUpload(q.store(b, client.CreateOptions{Attributes: rights, Overwrite: true, Object: &client.ObjectOptions{Multipart: listed.Multipart.ID, Part: number}}))
}

func (q *request) abortMultipart() error {
	if q.isMarker() {
		return errNoSuchUpload
	}
	_, err := client.Change(q.ctx, q.caller.Client, wire.AbortMultipart, &wire.AbortMultipartRequest{Path: q.path(), Multipart: q.uploadID()})
	if err == nil {
		q.begin(http.StatusNoContent)
	}
	return q.noUpload(err)
}

// upload adds what both kinds of listing tell of one.
func (d *document) upload(upload *wire.Multipart) {
	d.text("UploadId", uploadIDText(upload.ID))
	d.user("Initiator", upload.Owner)
	d.user("Owner", upload.Owner)
	d.text("StorageClass", "STANDARD")
	if c := checksumOf(upload.Kind); c != nil {
		d.text("ChecksumAlgorithm", c.name)
		d.text("ChecksumType", checksumType(upload.Composite))
	}
}

func (q *request) listParts() (err error) {
	after := 0
	if q.query.Get("part-number-marker") != "" {
		after, err = q.count("part-number-marker", wire.MaxParts)
	}
	limit, errLimit := q.count("max-parts", maxListed)
	if err := cmp.Or(err, errLimit); err != nil {
		return err
	}
	listed, err := q.parts(after, limit)
	if err != nil {
		return err
	}
	d := q.uploadDocument("ListPartsResult", len(listed.Parts))
	d.upload(&listed.Multipart)
	d.number("PartNumberMarker", int64(after))
	for _, part := range listed.Parts {
		after = part.Number
		d.open("Part")
		d.number("PartNumber", int64(part.Number))
		d.time("LastModified", part.ModTime)
		d.text("ETag", quoted(part.Digests.ETag()))
		d.number("Size", part.Size)
		d.checksum(&part.Digests)
		d.close("Part")
	}
	d.number("NextPartNumberMarker", int64(after))
	d.number("MaxParts", int64(limit))
	d.flag("IsTruncated", listed.More && limit > 0)
	return q.send(d)
}

func (q *request) listMultiparts() error {
	l, err := q.beginListing("ListMultipartUploadsResult", "max-uploads")
	if err := cmp.Or(err, errorOf(q.statBucket(q.bucket))); err != nil {
		return err
	}
	marker, idMarker := q.query.Get("key-marker"), q.query.Get("upload-id-marker")
	r := &wire.ListMultipartsRequest{Path: q.path(), Prefix: l.prefix, Start: marker, After: parseUploadID(idMarker)}
	if r.After == 0 {
		r.After = ^wire.FileID(0) // past every upload of that key
	}
	group := l.groupOf(marker)
	for more := l.limit > 0; more && !l.more; {
		page, err := client.Query(q.ctx, q.caller.Client, wire.ListMultiparts, r)
		if err != nil {
			return err
		}
		for _, upload := range page.Multiparts {
			if in := l.groupOf(upload.Key); in == "" || in != group {
				if l.more = l.listed == l.limit; l.more {
					break
				}
				group = in
				l.addUpload(&upload, group)
			}
			r.Start, r.After = upload.Key, upload.ID
		}
		more = page.More
	}
	l.text("Bucket", q.bucket)
	l.key("KeyMarker", marker)
	l.text("UploadIdMarker", idMarker)
	if l.number("MaxUploads", int64(l.limit)); l.more {
		l.key("NextKeyMarker", r.Start)
		l.text("NextUploadIdMarker", uploadIDText(r.After))
	}
	return q.endListing(l)
}

func (l *listing) addUpload(upload *wire.Multipart, group string) {
	if l.listed++; group != "" {
		l.groups = append(l.groups, group)
		return
	}
	l.open("Upload")
	l.key("Key", upload.Key)
	l.upload(upload)
	l.time("Initiated", upload.Began)
	l.close("Upload")
}
