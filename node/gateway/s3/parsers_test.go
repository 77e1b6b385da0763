package s3

import (
	"bytes"
	"encoding/xml"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"dfsctl/wire"
)

func TestTheCRCsOfPartsJoinToThatOfTheWhole(t *testing.T) {
	data := bytes.Repeat([]byte("0123456789abcde"), 9999)
	for _, c := range checksums[:3] {
		sum := func(data []byte) []byte { h := c.new(); h.Write(data); return h.Sum(nil) }
		var parts []wire.Part
		for _, part := range [][]byte{data[:1], data[1:70000], nil, data[70000:]} {
			parts = append(parts, wire.Part{Size: int64(len(part)), Digests: wire.Digests{Checksum: sum(part)}})
		}
		if got := c.join(parts, false); !bytes.Equal(got, sum(data)) {
			t.Errorf("%s: got %x, want %x", c.name, got, sum(data))
		}
	}
}

// A body reads the same however it arrives, and ends cleanly only with the length that was claimed.
func FuzzChunks(f *testing.F) {
	f.Add("5\r\nhello\r\n0\r\nx-amz-checksum-crc32:NhCmhg==\r\n\r\n", "5", false)
	f.Add("1;chunk-signature=00\r\na\r\n0;chunk-signature=00\r\n\r\n", "1", true)
	f.Add("7fffffffffffffff\r\na", "", false)
	f.Fuzz(func(t *testing.T, framed, length string, signed bool) {
		s := &signature{payload: "STREAMING-UNSIGNED-PAYLOAD-TRAILER"}
		if signed {
			s.payload = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER"
		}
		read := func(in io.Reader) (string, bool) {
			b, err := openBody(in, -1, http.Header{"X-Amz-Trailer": {"x-amz-checksum-crc32"}, "X-Amz-Decoded-Content-Length": {length}}, s)
			if err != nil {
				return "", false
			}
			data, err := io.ReadAll(b)
			if err != nil {
				return "", false
			} else if b.digests == nil || b.length >= 0 && b.length != int64(len(data)) {
				t.Fatalf("%d bytes passed for %d", len(data), b.length)
			}
			return string(data), true
		}
		whole, ok := read(strings.NewReader(framed))
		if slowly, alike := read(iotest.OneByteReader(strings.NewReader(framed))); slowly != whole || alike != ok {
			t.Fatalf("got %q at once, and %q byte by byte", whole, slowly)
		}
	})
}

func FuzzSignature(f *testing.F) {
	f.Add(algorithm+" Credential=k/20270102/r/s3/aws4_request, SignedHeaders=host;x-amz-date, Signature=00", "20270102T000000Z", "uploads")
	f.Add("", "", "=tagging")
	f.Add("", "", "X-Amz-Algorithm="+algorithm+"&X-Amz-Credential=k/20270102/r/s3/aws4_request&X-Amz-Date=20270102T000000Z&X-Amz-Expires=9&X-Amz-SignedHeaders=host&X-Amz-Signature=0")
	f.Fuzz(func(t *testing.T, authorization, date, rawQuery string) {
		r := httptest.NewRequest(http.MethodPut, "/b/k", nil)
		r.Header = http.Header{"Authorization": {authorization}, "X-Amz-Content-Sha256": {unsignedPayload}}
		if date != "" {
			r.Header.Set("X-Amz-Date", date)
		}
		query, err := parseQuery(rawQuery)
		if err != nil {
			return
		}
		if op, err := route(r.Method, "b", "k", query, r.Header); err == nil && op.name == "PutObject" {
			for name := range query {
				if name != "x-id" && !strings.HasPrefix(strings.ToLower(name), "x-amz-") {
					t.Fatalf("%q was taken for a plain write", name)
				}
			}
		}
		if s, err := parseSignature(r.Header, query, time.Date(2027, 1, 2, 0, 0, 1, 0, time.UTC)); err == nil && !strings.HasPrefix(s.stringToSign(r, "/b/k", query), algorithm+"\n202") {
			t.Fatalf("the time %q passed", s.stamp)
		}
	})
}

func FuzzRangesAndSources(f *testing.F) {
	f.Add("bytes=0-9223372036854775807", int64(5))
	f.Add("bytes=-3", int64(0))
	f.Add("/b/a%20b/../c?versionId=null", int64(1))
	f.Fuzz(func(t *testing.T, header string, size int64) {
		s, _ := parseRange(header)
		size = max(size, 0)
		if start, length := wire.Span(s.offset, s.length, size); start < 0 || length < 0 || length > size-start {
			t.Fatalf("%d bytes from %d, of %d", length, start, size)
		}
		if o, err := parseCopySource(header); err == nil && o.checkRead() == nil && strings.Contains(o.path()+"/", "/../") {
			t.Fatalf("%q passed", o.path())
		}
		if decoded, err := url.QueryUnescape(string(appendURIEncoded(nil, header, true))); err != nil || decoded != header {
			t.Fatalf("it is decoded as %q", decoded)
		}
	})
}

func FuzzDocuments(f *testing.F) {
	f.Add(`<CompleteMultipartUpload><Part><PartNumber>1</PartNumber><ETag>"00"</ETag><ChecksumCRC32>AA==</ChecksumCRC32></Part></CompleteMultipartUpload>`)
	f.Add(`<Delete><Object><Key>a&#13;&amp;</Key></Object></Delete>`)
	f.Fuzz(func(t *testing.T, text string) {
		var c completion
		if parseDocument(strings.NewReader(text), &c) == nil {
			if chosen, err := c.choose([]wire.Part{{PartID: wire.PartID{Number: 1}, Digests: wire.Digests{MD5: []byte{0}}}}); err == nil && len(chosen) > 1 {
				t.Fatalf("one part was chosen %d times", len(chosen))
			}
		}
		var d deletion
		if parseDocument(strings.NewReader(text), &d) != nil {
			return
		}
		for _, o := range d.Objects {
			var echoed string
			if err := xml.Unmarshal(append(appendEscaped([]byte("<Key>"), o.Key), "</Key>"...), &echoed); err != nil || echoed != o.Key {
				t.Fatalf("%q comes back as %q: %v", o.Key, echoed, err)
			}
		}
	})
}

func TestWhatTakesFarMoreMemoryThanItsTextIsRefused(t *testing.T) {
	var many strings.Builder
	for i := range maxSignedHeaders {
		many.WriteString(";h" + strconv.Itoa(i))
	}
	for names, sound := range map[string]bool{"a;host": true, "a;host;A": false, "host" + many.String(): false} {
		header := http.Header{
			"Authorization": {algorithm + " Credential=k/20270102/r/s3/aws4_request, SignedHeaders=" + names + ", Signature=00"},
			"Date":          {"Sat, 02 Jan 2027 00:00:00 GMT"}, "X-Amz-Content-Sha256": {unsignedPayload},
		}
		if _, err := parseSignature(header, nil, time.Date(2027, 1, 2, 0, 0, 1, 0, time.UTC)); (err == nil) != sound {
			t.Errorf("the signed headers %.20q: %v", names, err)
		}
	}
	if parseDocument(strings.NewReader("<Delete"+strings.Repeat(` a=""`, 200_000)+"/>"), new(deletion)) == nil {
		t.Error("a document of attributes passed")
	}
}
