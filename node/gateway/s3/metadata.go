package s3

import (
	"net/http"
	"slices"
	"strings"

	"dfsctl/wire"
)

const (
	// xattrPrefix and the name of a header, in lower case, name the extended attribute that keeps its value.
	xattrPrefix = wire.XattrUser + "s3."
	// maxMetadataBytes is four times S3's limit, as other servers have it.
	maxMetadataBytes = 8 << 10
)

// overrides has the standard headers that an object keeps, by the parameter with which a read may replace each.
var overrides = map[string]string{
	"response-content-type": "Content-Type", "response-content-encoding": "Content-Encoding", "response-content-language": "Content-Language",
	"response-content-disposition": "Content-Disposition", "response-cache-control": "Cache-Control", "response-expires": "Expires",
}

// keptName returns the name under which a header is sent, or "" unless objects keep it.
func keptName(name string) string {
	if name = strings.ToLower(name); strings.HasPrefix(name, "x-amz-meta-") {
		return name
	}
	return overrides["response-"+name]
}

// metadataOf returns what an object keeps of a request's header.
func metadataOf(header http.Header) (xs wire.Xattrs, err error) {
	for name, values := range header {
		if keptName(name) == "" {
			continue
		}
		value := strings.Join(values, ",")
		if name == "Content-Encoding" {
			if value = withoutFraming(value); value == "" {
				continue
			}
		}
		xs = append(xs, wire.Xattr{Name: xattrPrefix + strings.ToLower(name), Value: []byte(value)})
	}
	if xs.Bytes() > maxMetadataBytes || len(xs) > wire.MaxXattrs {
		return nil, metadataTooLarge.errorf("An object keeps up to %d headers, of %d KiB in all.", wire.MaxXattrs, maxMetadataBytes>>10)
	}
	return xs, xs.Check()
}

// withoutFraming takes aws-chunked, which is about the request alone, out of a list of encodings.
func withoutFraming(encodings string) string {
	kept := slices.DeleteFunc(strings.Split(encodings, ","), func(e string) bool { return strings.TrimSpace(e) == "aws-chunked" })
	return strings.TrimSpace(strings.Join(kept, ","))
}

func isMetadata(x wire.Xattr) bool { return strings.HasPrefix(x.Name, xattrPrefix) }

// metadataIn returns those of a file's extended attributes that are an object's metadata.
func metadataIn(xs wire.Xattrs) wire.Xattrs {
	return slices.DeleteFunc(slices.Clone(xs), func(x wire.Xattr) bool { return !isMetadata(x) })
}

// setMetadata sends only headers that an object may keep, since anyone who can write a file can give it any attribute.
func (r *reply) setMetadata(xs wire.Xattrs) {
	for _, x := range xs {
		if name := keptName(strings.TrimPrefix(x.Name, xattrPrefix)); name != "" && isMetadata(x) {
			r.setText(name, string(x.Value))
		}
	}
}

// setText is set for a user's text, in which a control character would break the reply.
func (r *reply) setText(name, text string) {
	if strings.ContainsFunc(text, func(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f }) {
		text = printable(text)
	}
	r.set(name, text)
}
