package s3

import (
	"encoding/base64"
	"strconv"
	"strings"

	"dfsctl/wire"
)

// maxListed is the most keys, uploads or parts in a page.
const maxListed = 1000

// count reads a parameter that is cut to most, and is that if it is absent.
func (q *request) count(name string, most int) (int, error) {
	if q.query.Get(name) == "" {
		return most, nil
	}
	n, err := strconv.ParseUint(q.query.Get(name), 10, 31)
	if err != nil {
		return 0, invalidArgument.errorf("%s must be a whole number from 0 to 2147483647.", name)
	}
	return min(int(n), most), nil
}

// listing is a page of any kind of listing of a bucket, while it is being built.
type listing struct {
	*document
	prefix, delimiter string
	limit             int
	// groups are the common prefixes, which come after all the keys.
	groups []string
	// last is the last key or group, and listed counts both.
	last   []byte
	listed int
	more   bool
}

func (q *request) beginListing(root, limitName string) (*listing, error) {
	limit, err := q.count(limitName, maxListed)
	encoding := q.query.Get("encoding-type")
	if err != nil {
		return nil, err
	} else if encoding != "" && encoding != "url" {
		return nil, invalidArgument.errorf("The only encoding-type is url.")
	}
	l := &listing{document: newDocument(root, limit), prefix: q.query.Get("prefix"), delimiter: q.query.Get("delimiter"), limit: limit}
	if l.urlEncoded = encoding != ""; l.urlEncoded {
		l.text("EncodingType", encoding)
	}
	if l.key("Prefix", l.prefix); l.delimiter != "" {
		l.key("Delimiter", l.delimiter)
	}
	return l, nil
}

// groupOf returns the common prefix that stands for a key, or "".
func (l *listing) groupOf(key string) string {
	if rest, found := strings.CutPrefix(key, l.prefix); found && l.delimiter != "" {
		if i := strings.Index(rest, l.delimiter); i >= 0 {
			return key[:len(l.prefix)+i+len(l.delimiter)]
		}
	}
	return ""
}

// startAfter returns the least key that may follow a marker. A marker in a group ends all of that.
func (l *listing) startAfter(marker string) (start string, found bool) {
	if group := l.groupOf(marker); group != "" {
		return wire.KeyAbove(group)
	}
	return marker + "\x00", true
}

func (q *request) endListing(l *listing) error {
	l.flag("IsTruncated", l.more)
	for _, group := range l.groups {
		l.open("CommonPrefixes")
		l.key("Prefix", group)
		l.close("CommonPrefixes")
	}
	return q.send(l.document)
}

// rowForm is how a kind of listing tells of an object.
type rowForm struct {
	element, extra string
	owner          bool
}

// listObjects adds those after a marker.
func (q *request) listObjects(l *listing, marker string, form rowForm) error {
	l.text("Name", q.bucket)
	l.number("MaxKeys", int64(l.limit))
	dir := object{q.bucket, l.prefix[:strings.LastIndexByte(l.prefix, '/')+1]}
	start, found := l.startAfter(marker)
	start, inDir := strings.CutPrefix(max(start, l.prefix), dir.key)
	if !found || !inDir || l.limit == 0 {
		_, err := q.statBucket(q.bucket)
		return err
	}
	r := wire.ListObjectsRequest{Path: dir.path(), Prefix: l.prefix[len(dir.key):], Start: start, Delimiter: l.delimiter}
	err := dir.checkRead()
	for l.more = true; err == nil && l.more && l.listed < l.limit; {
		var page wire.ListObjectsReply
		r.Limit = l.limit - l.listed
		page, err = q.caller.ListObjects(q.ctx, r, func(o *wire.ListedObject) {
			l.last, l.listed = append(append(l.last[:0], dir.key...), o.Key...), l.listed+1
			if o.Group {
				l.groups = append(l.groups, string(l.last))
			} else {
				l.addObject(o, form)
			}
		})
		l.more, r.Start = page.More, page.Next
	}
	if err != nil && isAbsence(err) {
		l.more = false
		_, err = q.statBucket(q.bucket)
	}
	return err
}

func (l *listing) addObject(o *wire.ListedObject, form rowForm) {
	l.open(form.element)
	l.raw("<Key>")
	l.b = appendKey(l.document, l.last)
	l.raw(`</Key><ETag>"`)
	l.b = append(l.b, o.ETag...)
	l.raw(`"</ETag><StorageClass>STANDARD</StorageClass>`)
	l.time("LastModified", o.ModTime)
	l.number("Size", o.Size)
	if l.raw(form.extra); form.owner {
		l.user("Owner", string(o.Owner))
	}
	l.close(form.element)
}

func (q *request) listV1() error {
	l, err := q.beginListing("ListBucketResult", "max-keys")
	if err != nil {
		return err
	}
	if err := q.listObjects(l, q.query.Get("marker"), rowForm{element: "Contents", owner: true}); err != nil {
		return err
	}
	if l.key("Marker", q.query.Get("marker")); l.more {
		l.key("NextMarker", string(l.last))
	}
	return q.endListing(l)
}

func (q *request) listV2() error {
	token := q.query.Get("continuation-token")
	marker, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || q.query.Get("list-type") != "2" {
		return invalidArgument.errorf("list-type must be 2, and a continuation token one that this gateway gave.")
	} else if token == "" {
		marker = []byte(q.query.Get("start-after"))
	}
	l, err := q.beginListing("ListBucketResult", "max-keys")
	if err != nil {
		return err
	}
	if err := q.listObjects(l, string(marker), rowForm{element: "Contents", owner: q.query.Get("fetch-owner") == "true"}); err != nil {
		return err
	}
	if l.number("KeyCount", int64(l.listed)); q.query.Has("continuation-token") {
		l.text("ContinuationToken", token)
	}
	if q.query.Has("start-after") {
		l.key("StartAfter", q.query.Get("start-after"))
	}
	if l.more {
		l.text("NextContinuationToken", base64.RawURLEncoding.EncodeToString(l.last))
	}
	return q.endListing(l)
}

// listVersions lists each object as its only version, as S3 does for a bucket without versions.
func (q *request) listVersions() error {
	l, err := q.beginListing("ListVersionsResult", "max-keys")
	if err != nil {
		return err
	}
	form := rowForm{element: "Version", extra: "<VersionId>null</VersionId><IsLatest>true</IsLatest>", owner: true}
	if err := q.listObjects(l, q.query.Get("key-marker"), form); err != nil {
		return err
	}
	l.text("VersionIdMarker", q.query.Get("version-id-marker"))
	if l.key("KeyMarker", q.query.Get("key-marker")); l.more {
		l.key("NextKeyMarker", string(l.last))
		l.text("NextVersionIdMarker", "null")
	}
	return q.endListing(l)
}
