package s3

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"dfsctl/wire"
)

var errPrecondition = preconditionFailed.errorf("At least one of the pre-conditions you specified did not hold")

func unquoted(etag string) wire.ETag { return wire.ETag(strings.Trim(strings.TrimSpace(etag), `"`)) }

// listHas reports whether an If-Match or If-None-Match header covers an ETag.
func listHas(list string, etag wire.ETag) bool {
	for given := range strings.SplitSeq(list, ",") {
		if given := unquoted(strings.TrimPrefix(strings.TrimSpace(given), "W/")); given == etag || given == wire.AnyETag {
			return true
		}
	}
	return false
}

// modifiedSince is not known for a date that cannot be read, which HTTP says to ignore.
func modifiedSince(date string, o *wire.Object) (modified, known bool) {
	if date == "" {
		return false, false
	}
	since, err := http.ParseTime(date)
	return o.Status.ModTime.Std().Truncate(time.Second).After(since), err == nil
}

// checkRead judges the conditions on an object that is read, whose headers' names start with prefix.
// It reports whether the caller has that content already.
func checkRead(header http.Header, prefix string, o *wire.Object) (unmodified bool, err error) {
	if match := header[prefix+"If-Match"]; match != nil {
		if !listHas(strings.Join(match, ","), o.ETag) {
			return false, errPrecondition
		}
	} else if modified, known := modifiedSince(header.Get(prefix+"If-Unmodified-Since"), o); known && modified {
		return false, errPrecondition
	}
	if noneMatch := header[prefix+"If-None-Match"]; noneMatch != nil {
		return listHas(strings.Join(noneMatch, ","), o.ETag), nil
	}
	modified, known := modifiedSince(header.Get(prefix+"If-Modified-Since"), o)
	return known && !modified, nil
}

// writeCondition is what a change asks of the object that has the key. The NameNode judges it in the same edit.
type writeCondition struct {
	overwrite bool
	etag      wire.ETag
}

func (q *request) writeCondition() (c writeCondition, err error) {
	match, noneMatch := q.header("If-Match"), q.header("If-None-Match")
	c = writeCondition{overwrite: q.http.Header["If-None-Match"] == nil, etag: unquoted(match)}
	switch {
	case !c.overwrite && unquoted(noneMatch) != wire.AnyETag || strings.Contains(match, ","):
		return c, notImplemented.errorf("A change takes only If-None-Match: *, or If-Match with one ETag.")
	case c.etag == "" && q.http.Header["If-Match"] != nil:
		return c, errPrecondition
	}
	return c, nil
}

// span is a range of bytes as wire.Span takes it. The zero value is all.
type span struct{ offset, length int64 }

// parseRange reads a Range header with one range. HTTP says to ignore any other, and to send all.
func parseRange(header string) (s span, ranged bool) {
	spec, found := strings.CutPrefix(header, "bytes=")
	from, to, dashed := strings.Cut(strings.TrimSpace(spec), "-")
	first, errFirst := strconv.ParseUint(from, 10, 63)
	last, errLast := strconv.ParseUint(to, 10, 63)
	switch {
	case !found || !dashed:
	case from == "" && errLast == nil && last == 0:
		return span{offset: wire.PastEveryBlock}, true
	case from == "" && errLast == nil:
		return span{offset: -int64(last)}, true
	case errFirst == nil && to == "":
		return span{offset: int64(first)}, true
	case errFirst == nil && errLast == nil && first <= last:
		return span{int64(first), int64(min(last-first, wire.PastEveryBlock)) + 1}, true
	}
	return span{}, false
}
