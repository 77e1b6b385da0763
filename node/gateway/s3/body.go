package s3

import (
	"bytes"
	"crypto/md5" //nolint:gosec // S3's ETag
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"hash"
	"io"
	"net/http"
	"strconv"
	"strings"

	"dfsctl/wire"
)

// maxDocumentBytes has room for the most parts, each with a checksum, and for the most keys.
const maxDocumentBytes = 8 << 20

// body is content on its way in. It ends with io.EOF only if all that the caller has claimed of it is true.
type body struct {
	in     io.Reader
	chunks *chunkReader // nil unless in is one
	// length is what the caller has claimed, or -1.
	length, read int64
	err          error

	md5, sha256, sum             hash.Hash
	wantMD5, wantSHA256, wantSum []byte
	checksum                     *checksum
	// digests is set at the end.
	digests *wire.Digests
}

// plainBody is one of which only the length is claimed.
func plainBody(in io.Reader, length int64) *body {
	return &body{in: in, length: length, md5: md5.New()} //nolint:gosec // as above
}

// openBody reads what a request's header says of its body.
func openBody(in io.Reader, length int64, header http.Header, s *signature) (b *body, err error) {
	b = plainBody(in, length)
	trailer := strings.TrimSpace(header.Get("X-Amz-Trailer"))
	switch s.payload {
	case unsignedPayload:
	case "STREAMING-UNSIGNED-PAYLOAD-TRAILER":
		b.chunks = newChunkReader(in, nil, trailer)
	case "STREAMING-AWS4-HMAC-SHA256-PAYLOAD", "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER":
		b.chunks = newChunkReader(in, s, trailer)
	default:
		if b.wantSHA256, err = hex.DecodeString(s.payload); err != nil || len(b.wantSHA256) != sha256.Size {
			return nil, invalidArgument.errorf("x-amz-content-sha256 must be a SHA-256 in hex, UNSIGNED-PAYLOAD, or one of the STREAMING- forms.")
		}
		b.sha256 = sha256.New()
	}
	decoded := header.Get("X-Amz-Decoded-Content-Length")
	if b.chunks != nil {
		b.in, b.length = b.chunks, -1
	} else if trailer != "" {
		return nil, invalidRequest.errorf("A body with a trailer needs one of the STREAMING- forms of x-amz-content-sha256.")
	}
	if decoded != "" { // also without chunks, so that framing which was not announced is never stored
		if b.length, err = strconv.ParseInt(decoded, 10, 64); err != nil || b.length < 0 {
			return nil, invalidArgument.errorf("x-amz-decoded-content-length is not a length.")
		}
	}
	if given := header["Content-Md5"]; given != nil {
		if b.wantMD5, err = base64.StdEncoding.DecodeString(given[0]); err != nil || len(b.wantMD5) != md5.Size {
			return nil, invalidDigest.errorf("Content-MD5 is not an MD5 in base64.")
		}
	}
	c, err := checksumNamed(trailer)
	b.compute(c)
	return b, err
}

// claimChecksum takes up a checksum of the body that is in the header.
func (b *body) claimChecksum(header http.Header) (err error) {
	for _, c := range checksums {
		if given := header[c.header]; given != nil && err == nil {
			if b.checksum != nil {
				return invalidRequest.errorf("A request may have only one x-amz-checksum- header or trailer.")
			}
			b.compute(c)
			b.wantSum, err = c.decode(given[0])
		}
	}
	return err
}

// compute has the digests include a checksum, which may be nil.
func (b *body) compute(c *checksum) {
	if c != nil {
		b.checksum, b.sum = c, c.new()
	}
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	n, b.err = b.in.Read(p)
	for _, h := range [...]hash.Hash{b.md5, b.sha256, b.sum} {
		if h != nil {
			h.Write(p[:n])
		}
	}
	if b.read += int64(n); b.err == io.EOF || b.length >= 0 && b.read > b.length { //nolint:errorlint // only io.EOF itself is a clean end
		b.err = b.verify()
	}
	return n, b.err
}

// verify returns io.EOF if the body is as it was claimed to be.
func (b *body) verify() (err error) {
	d := &wire.Digests{MD5: b.md5.Sum(nil)}
	if b.checksum != nil {
		d.Kind, d.Checksum = b.checksum.kind, b.sum.Sum(nil)
	}
	if b.length >= 0 && b.read != b.length {
		return incompleteBody.errorf("The body does not have the %d bytes that its header claims.", b.length)
	}
	if b.chunks != nil && b.chunks.trailerName != "" {
		if b.wantSum, err = b.checksum.decode(b.chunks.trailer); err != nil {
			return err
		}
	}
	switch {
	case b.sha256 != nil && !bytes.Equal(b.sha256.Sum(nil), b.wantSHA256):
		return contentSHA256Mismatch.errorf("The body does not match x-amz-content-sha256.")
	case b.wantMD5 != nil && !bytes.Equal(d.MD5, b.wantMD5):
		return badDigest.errorf("The body does not match Content-MD5.")
	case b.wantSum != nil && !bytes.Equal(d.Checksum, b.wantSum):
		return badDigest.errorf("The body does not match its %s.", b.checksum.name)
	}
	b.digests = d
	return io.EOF
}

func (q *request) openBody() (*body, error) {
	return openBody(q.upload, q.http.ContentLength, q.http.Header, q.signature)
}

// content is openBody for a request whose checksum is about its body.
func (q *request) content() (*body, error) {
	b, err := q.openBody()
	if err != nil {
		return nil, err
	}
	return b, b.claimChecksum(q.http.Header)
}

// receiveDocument reads a body of XML, which counts as a transfer because of the memory that it takes.
func (q *request) receiveDocument(open func() (*body, error), into any) error {
	b, err := open()
	if err != nil {
		return err
	}
	return q.transfer(func() error { return parseDocument(b, into) })
}

func parseDocument(in io.Reader, into any) error {
	text, err := io.ReadAll(io.LimitReader(in, maxDocumentBytes+1))
	if err != nil {
		return err
	} else if len(text) > maxDocumentBytes {
		return malformedXML.errorf("The document has over %d MiB.", maxDocumentBytes>>20)
	}
	// Each element or attribute takes far more memory than its text, and a part or a key has up to a few.
	if max(bytes.Count(text, []byte("<")), bytes.Count(text, []byte("="))) > 16*wire.MaxParts {
		return malformedXML.errorf("The document has too many elements or attributes.")
	}
	if err := xml.Unmarshal(text, into); errors.Is(err, io.EOF) {
		return malformedXML.errorf("The request needs a document.")
	} else if err != nil {
		return malformedXML.errorf("The document is not what this request takes: %.200s.", err)
	}
	return nil
}
