package s3

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"dfsctl/test/s3/signer"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func etagOf(data string) string { return fmt.Sprintf(`"%x"`, md5.Sum([]byte(data))) }

func crcOf(data string) string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE([]byte(data))))
}

func TestAnObjectIsAFile(t *testing.T) {
	s, ann := start(t)
	ann.do("PUT /b/d/page", "<b>", "Content-Type", "text/html", "X-Amz-Meta-Color", "red").want("200").has("ETag", etagOf("<b>"))
	ann.do("GET /b/d/page", "").is("<b>").has("Content-Type", "text/html", "X-Amz-Meta-Color", "red", "Content-Security-Policy", "sandbox", "X-Content-Type-Options", "nosniff")
	ann.do("GET /b/d/page", "", "If-None-Match", etagOf("<b>")).want("304")
	ann.do("GET /b/d/page", "", "If-Match", etagOf("")).want("PreconditionFailed")

	// An attribute cannot become any header that it likes.
	check(t, s.admin.SetAttributes(t.Context(), "/b/d/page", wire.Attributes{Xattrs: &wire.Xattrs{
		{Name: "user.s3.content-security-policy"}, {Name: "user.s3.x-amz-meta-a", Value: []byte("1\r\nSet-Cookie: 2")},
	}}))
	ann.do("HEAD /b/d/page", "").has("Content-Security-Policy", "sandbox", "Set-Cookie", "", "ETag", etagOf("<b>"))

	s.chmod("/b/d/page", 0o600)
	ann.do("PUT /b/d/page", "new").want("200")
	ann.do("PUT /b/copy", "", "X-Amz-Copy-Source", "b/d/page").want("200")
	eve := s.caller("eve")
	eve.do("GET /b/d/page", "").want("AccessDenied")
	eve.do("GET /b/copy", "").want("AccessDenied")
	eve.do("DELETE /b/copy", "").want("AccessDenied")
	ann.do("DELETE /b/d/page", "").want("204")
	ann.do("DELETE /b/d/page", "").want("204")
	ann.do("GET /b/copy", "").is("new")
	trash, err := client.Query(t.Context(), s.admin.Client, wire.ListTrash, &wire.ListTrashRequest{})
	if check(t, err); len(trash.Items) != 2 || !trash.Items[0].Replaced || trash.Items[1].Path != "/b/d/page" {
		t.Fatalf("the trash has %+v", trash.Items)
	}

	data := random(3*mib + 5)
	_, err = s.admin.Put(t.Context(), "/b/native", strings.NewReader(data), client.CreateOptions{BlockSize: mib})
	check(t, err)
	for spec, want := range map[string]string{
		"0-0": data[:1], "5-": data[5:], "-7": data[len(data)-7:], "-9999999": data, "1048570-2097160": data[1048570:2097161], "3145728-9223372036854775807": data[3*mib:],
	} {
		ann.do("GET /b/native", "", "Range", "bytes="+spec).want("206").is(want)
	}
	ann.do("GET /b/native", "", "Range", "bytes=9999999-").want("InvalidRange")
	ann.do("GET /b/native", "", "Range", "bytes=5-", "If-Range", `"other"`).want("200").is(data)
	ann.do("GET /b/native", "", "Range", "bytes=5-", "If-Range", ann.do("HEAD /b/native", "").Get("Last-Modified")).want("200")
	ann.do("PUT /b/moved", "", "X-Amz-Copy-Source", "/b/native").want("200") // she may only read it, so the bytes move
	ann.do("GET /b/moved", "").is(data).has("ETag", etagOf(data))
}

func TestWhatCannotBeDoneChangesNothing(t *testing.T) {
	_, ann := start(t)
	ann.do("PUT /b/d/f", "kept").want("200")
	for line, outcome := range map[string]string{
		"PUT /b/d/f?tagging": "NotImplemented", "PUT /b/d/f?acl": "NotImplemented", "PUT /b/d/f?partNumber=1": "NotImplemented", "PUT /b/d/f?versionId=1": "NotImplemented",
		"DELETE /b/d/f?tagging": "NotImplemented", "DELETE /b?policy": "NotImplemented", "POST /b/d/f?restore": "NotImplemented", "GET /b/d/f?acl": "NotImplemented",
		"DELETE /b/d/f?versionId=7": "InvalidArgument", "PUT /b/d/f?uploadId=&partNumber=1": "NoSuchUpload",
		"PUT /b/d//f": "InvalidArgument", "PUT /b/d/../d/f": "InvalidArgument", "PUT /b/.snapshot/f": "InvalidArgument", "PUT /b/" + strings.Repeat("n", 256): "InvalidArgument",
		"PUT /b/e/": "InvalidArgument", "PUT /b/d": "ExistingObjectIsDirectory", "PUT /b/d/f/g": "ObjectParentIsFile",
		"PUT /none/f": "NoSuchBucket", "PUT /webhdfs/v1/b/d/f": "InvalidBucketName", "PUT /webhdfs": "InvalidBucketName", "DELETE /b": "BucketNotEmpty",
		"DELETE /b/d": "204", "DELETE /b/d/": "204", "DELETE /b/d/f/": "204", "DELETE /b/d//f": "204", "HEAD /b/d": "404", "GET /b/d": "NoSuchKey",
	} {
		ann.do(line, "other").want(outcome)
	}
	for _, name := range []string{"X-Amz-Write-Offset-Bytes", "X-Amz-Acl", "X-Amz-Server-Side-Encryption", "X-Amz-Tagging", "Content-Range", "If-None-Match"} {
		ann.do("PUT /b/d/f", "other", name, "4").want("NotImplemented")
	}
	ann.do("PUT /b/d/f", "other", "If-None-Match", "").want("NotImplemented")
	ann.do("POST /b?delete", "<Delete><Object><Key>d/f</Key></Object></Delete>", "If-Match", etagOf("other")).want("NotImplemented")
	ann.do("GET /b/d/f", "").is("kept")
}

// putChunks sends data in signed chunks with a trailer, after spoil has had its way with them.
func (c *caller) putChunks(path, data string, spoil *strings.Replacer) reply {
	r := c.request("PUT "+path, "", "X-Amz-Content-Sha256", "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER", "Content-Encoding", "aws-chunked",
		"X-Amz-Trailer", "x-amz-checksum-crc32", "X-Amz-Decoded-Content-Length", strconv.Itoa(len(data)))
	signature, body := c.Sign(r), ""
	for _, chunk := range append(slices.Collect(slices.Chunk([]byte(data), 64<<10)), nil) {
		signature = c.Link("-PAYLOAD", signature+"\n"+signer.Hash("")+"\n"+signer.Hash(string(chunk)))
		body += fmt.Sprintf("%x;chunk-signature=%s\r\n%s\r\n", len(chunk), signature, chunk)
	}
	trailer := "x-amz-checksum-crc32:" + crcOf(data)
	body = spoil.Replace(strings.TrimSuffix(body, "\r\n") + trailer + "\r\nx-amz-trailer-signature:" + c.Link("-TRAILER", signature+"\n"+signer.Hash(trailer+"\n")) + "\r\n\r\n")
	r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	return c.send(r)
}

func TestABodyIsVerifiedBeforeTheObjectAppears(t *testing.T) {
	_, ann := start(t)
	for _, size := range []int{10, 100 << 10, mib} {
		data := random(size) + "the end"
		unsigned := func(outcome, body string, length int) {
			t.Helper()
			ann.do("PUT /b/f", body, "X-Amz-Content-Sha256", "STREAMING-UNSIGNED-PAYLOAD-TRAILER", "X-Amz-Trailer", "x-amz-checksum-crc32",
				"X-Amz-Decoded-Content-Length", strconv.Itoa(length)).want(outcome)
		}
		chunks := fmt.Sprintf("%x\r\n%s\r\n0\r\nx-amz-checksum-crc32:", len(data), data)
		ann.do("PUT /b/f", data, "X-Amz-Content-Sha256", signer.Hash("")).want("XAmzContentSHA256Mismatch")
		ann.do("PUT /b/f", data, "Content-MD5", base64.StdEncoding.EncodeToString(make([]byte, md5.Size))).want("BadDigest")
		ann.do("PUT /b/f", data, "X-Amz-Checksum-Crc32", crcOf("")).want("BadDigest")
		unsigned("BadDigest", chunks+crcOf("")+"\r\n\r\n", len(data))
		unsigned("IncompleteBody", chunks+crcOf(data)+"\r\n\r\n", len(data)+1)
		unsigned("IncompleteBody", chunks[:size], len(data))
		ann.putChunks("/b/f", data, strings.NewReplacer("the end", "the END")).want("SignatureDoesNotMatch")
		ann.putChunks("/b/f", data, strings.NewReplacer(crcOf(data), crcOf(""))).want("SignatureDoesNotMatch")
		ann.do("HEAD /b/f", "").want("404")

		unsigned("200", chunks+crcOf(data)+"\r\n\r\n", len(data))
		ann.putChunks("/b/f", data, strings.NewReplacer()).want("200")
		ann.do("GET /b/f", "", "X-Amz-Checksum-Mode", "ENABLED").is(data).has("ETag", etagOf(data), "X-Amz-Checksum-Crc32", crcOf(data), "Content-Encoding", "")
		ann.do("DELETE /b/f", "").want("204")
	}
	ann.putChunks("/b/dir/", "", strings.NewReplacer()).want("200").has("ETag", etagOf(""))
	ann.do("HEAD /b/dir/", "").want("200")
}

func TestOneConditionalWriterWinsBetweenGateways(t *testing.T) {
	s, ann := start(t)
	callers := []*caller{ann, s.caller("ann")}
	for _, size := range []int{10, 200 << 10} {
		path, condition := fmt.Sprint(" /b/commit", size), []string{"If-None-Match", "*"}
		for round := range 2 {
			outcomes, content := make([]string, 6), func(i int) string { return random(size) + fmt.Sprint(round, i) }
			var writers sync.WaitGroup
			for i := range outcomes {
				writers.Go(func() { outcomes[i] = callers[i%2].do("PUT"+path, content(i), condition...).outcome })
			}
			writers.Wait()
			winner := slices.Index(outcomes, "200")
			if strings.Count(fmt.Sprint(outcomes), "PreconditionFailed") != len(outcomes)-1 || winner < 0 {
				t.Fatalf("%s: %s", condition, outcomes)
			}
			condition = []string{"If-Match", ann.do("GET"+path, "").is(content(winner)).Get("ETag")}
		}
	}
	ann.do("PUT /b/none", "", "If-Match", "*").want("NoSuchKey")

	for _, marker := range []string{"/b/locks/new/", "/b/locks/"} { // the second is a directory by then, but no object
		outcomes := make([]string, 6)
		var writers sync.WaitGroup
		for i := range outcomes {
			writers.Go(func() { outcomes[i] = callers[i%2].do("PUT "+marker, "", "If-None-Match", "*").outcome })
		}
		writers.Wait()
		if strings.Count(fmt.Sprint(outcomes), "PreconditionFailed") != len(outcomes)-1 || !slices.Contains(outcomes, "200") {
			t.Fatalf("%s: %s", marker, outcomes)
		}
	}
}

func TestOnlyASoundSignatureOfALiveTokenIsServed(t *testing.T) {
	s, ann := start(t)
	forger := *ann
	forger.Signer = signer.New(string(ann.token.ID), "guess", time.Now())
	forger.do("GET /b", "").want("SignatureDoesNotMatch")
	ann.do("PUT /b/f", "text").want("200")
	forger.do("GET /b", "").want("SignatureDoesNotMatch") // now that the gateway has the key
	ann.send(ann.request("GET /b/f", "")).want("AccessDenied")
	late := *ann
	late.Signer = signer.New(string(ann.token.ID), ann.token.SigningSecret, time.Now().Add(-time.Hour))
	late.do("GET /b/f", "").want("RequestTimeTooSkewed")

	presigned := func(line string, life time.Duration, headers ...string) reply {
		r := late.request(line, "", headers...)
		late.Presign(r, life)
		return late.send(r)
	}
	presigned("GET /b/f", 2*time.Hour).is("text")
	presigned("GET /b/f", time.Minute).want("AccessDenied")
	presigned("PUT /b/g", 2*time.Hour, "X-Amz-Copy-Source", "b/f").want("AccessDenied")

	check(t, s.admin.RevokeToken(t.Context(), ann.token.ID))
	for _, line := range []string{"GET /b/f", "PUT /b/f", "GET /b", "GET /"} {
		ann.do(line, "").want("InvalidAccessKeyId")
	}
	presigned("GET /b/f", 2*time.Hour).want("InvalidAccessKeyId")
}

func TestAnUploadOutlivesItsGateway(t *testing.T) {
	s, first := start(t)
	var upload struct {
		ID string `xml:"UploadId"`
	}
	first.do("POST /b/d/f?uploads", "", "X-Amz-Meta-A", "1", "X-Amz-Checksum-Algorithm", "CRC32", "X-Amz-Checksum-Type", "FULL_OBJECT").into(&upload)
	path, head, tail := " /b/d/f?uploadId="+upload.ID, random(5*mib+1), "tail"
	first.do("PUT"+path+"&partNumber=10000", "sent again").want("200")
	first.do("PUT"+path+"&partNumber=2", head).want("200")
	first.do("PUT"+path+"&partNumber=5", "left out").want("200")
	first.stopGateway()

	ann := s.caller("ann")
	ann.do("PUT /b/source", "a tail!").want("200")
	ann.do("PUT"+path+"&partNumber=10000", "", "X-Amz-Copy-Source", "b/source", "X-Amz-Copy-Source-Range", "bytes=2-5").want("200")
	s.caller("eve").do("DELETE"+path, "").want("NoSuchUpload")
	var uploads struct{ Upload []struct{ Key string } }
	if ann.do("GET /b?uploads", "").into(&uploads); fmt.Sprint(uploads.Upload) != "[{d/f}]" {
		t.Fatalf("the uploads are %v", uploads)
	}
	parts := func(a int, first string, b int, second string) string {
		const part = "<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>"
		return fmt.Sprintf("<CompleteMultipartUpload>"+part+part+"</CompleteMultipartUpload>", a, etagOf(first), b, etagOf(second))
	}
	whole := parts(2, head, 10000, tail)
	ann.do("POST"+path, parts(2, head, 10000, "sent again")).want("InvalidPart")
	ann.do("POST"+path, parts(5, "left out", 2, head)).want("InvalidPartOrder")
	ann.do("POST"+path, parts(5, "left out", 10000, tail)).want("EntityTooSmall")
	ann.do("POST"+path, whole, "X-Amz-Checksum-Crc32", crcOf(head)).want("BadDigest")
	ann.do("HEAD /b/d/f", "").want("404")
	ann.do("PUT /b/d/f", "").want("200")
	ann.do("POST"+path, whole, "If-None-Match", "*").want("PreconditionFailed")
	for range 2 {
		ann.do("POST"+path, whole, "X-Amz-Checksum-Crc32", crcOf(head+tail)).want("200")
	}
	sums := [2][md5.Size]byte{md5.Sum([]byte(head)), md5.Sum([]byte(tail))}
	ann.do("GET /b/d/f", "").is(head+tail).has("X-Amz-Meta-A", "1", "ETag", fmt.Sprintf(`"%x-2"`, md5.Sum(append(sums[0][:], sums[1][:]...))))
	ann.do("DELETE"+path, "").want("NoSuchUpload")
	if owner := s.stat("/b/d/f").Owner; owner != "ann" {
		t.Fatalf("it belongs to %s", owner)
	}
}

// The AWS CLI copies and moves every object of over 8 MiB in parts.
func TestACopyInPartsHasTheReadersOfItsSource(t *testing.T) {
	s, ann := start(t)
	eve, bob := s.caller("eve"), s.caller("bob")
	inParts := func(key, data string, headers ...string) {
		t.Helper()
		var upload struct {
			ID string `xml:"UploadId"`
		}
		ann.do("POST "+key+"?uploads", "").into(&upload)
		path, body := " "+key+"?uploadId="+upload.ID, data
		if headers != nil {
			body = ""
		}
		ann.do("PUT"+path+"&partNumber=1", body, headers...).want("200")
		ann.do("POST"+path, "<CompleteMultipartUpload><Part><PartNumber>1</PartNumber><ETag>"+etagOf(data)+"</ETag></Part></CompleteMultipartUpload>").want("200")
	}
	for _, data := range []string{"short", random(2 * mib)} {
		dir := fmt.Sprint("/b/", len(data))
		inParts(dir+"/source", data)
		inParts(dir+"/open", data, "X-Amz-Copy-Source", dir+"/source")
		eve.do("GET "+dir+"/open", "").is(data)
		s.chmod(dir+"/source", 0o600)
		for _, key := range []string{dir + "/new", dir + "/open"} {
			inParts(key, data, "X-Amz-Copy-Source", dir+"/source")
			eve.do("GET "+key, "").want("AccessDenied")
			ann.do("GET "+key, "").is(data)
		}
	}

	check(t, s.admin.MkdirWith(t.Context(), "/b/team", client.MkdirOptions{Attributes: wire.Attributes{Owner: "ann"}}))
	acl, err := wire.ParseACL("default:user::rwx,default:user:bob:r-x,default:group::---,default:other::---")
	check(t, err)
	check(t, s.admin.ModifyACL(t.Context(), "/b/team", acl))
	inParts("/b/team/source", "plan")
	inParts("/b/team/copy", "plan", "X-Amz-Copy-Source", "/b/team/source")
	inParts("/b/outside", "plan", "X-Amz-Copy-Source", "/b/team/source")
	bob.do("GET /b/team/copy", "").is("plan")
	eve.do("GET /b/outside", "").want("AccessDenied")
}
