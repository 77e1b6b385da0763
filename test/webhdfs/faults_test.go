package webhdfs

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func (s *site) leases() int {
	reply, err := client.Query(s.t.Context(), s.admin.Client, wire.ListLeases, &wire.ListLeasesRequest{})
	check(s.t, err)
	return len(reply.Leases)
}

// sendRaw sends a request over plain HTTP, up to and including rest, which follows its first headers.
func (s *site) sendRaw(c *caller, call, rest string) *net.TCPConn {
	conn, err := net.Dial("tcp", s.address)
	check(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	method, target, _ := strings.Cut(call, " ")
	_, err = fmt.Fprintf(conn, "%s /webhdfs/v1%s HTTP/1.1\r\nHost: gw\r\nAuthorization: Bearer %s\r\n%s", method, target, c.token, rest)
	check(s.t, err)
	return conn.(*net.TCPConn)
}

func chunk(data []byte) string { return fmt.Sprintf("%x\r\n%s\r\n", len(data), data) }

const chunked = "Transfer-Encoding: chunked\r\n\r\n"

// beginUpload sends a first chunk, as Hadoop does, and waits until the file is open.
func (s *site) beginUpload(c *caller, call string, data []byte) *net.TCPConn {
	conn := s.sendRaw(c, call, chunked+chunk(data))
	s.Await("the upload to begin", func() bool { return s.leases() == 1 })
	return conn
}

func statusOf(t *testing.T, conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestACutUploadChangesNothing(t *testing.T) {
	s := start(t, cluster.Options{})
	ann, good := s.ann(), []byte("the good file")
	s.put("/ann/file", good)
	for call, sizes := range map[string][]int{
		"PUT /ann/file?op=CREATE&overwrite=true&data=true": {1, 100 << 10, 2 * mib},
		"POST /ann/file?op=APPEND&data=true":               {1, 600 << 10},
	} {
		for _, size := range sizes {
			data := random(size)
			for _, body := range []string{chunked + chunk(data), chunked + chunk(data) + "zz\r\n", fmt.Sprintf("Content-Length: %d\r\n\r\n%s", size+1, data)} {
				conn := s.sendRaw(ann, call, body)
				check(t, conn.CloseWrite())
				if status := statusOf(t, conn); status < http.StatusBadRequest {
					t.Errorf("%s, cut after %d bytes: status %d", call, size, status)
				}
				s.Await("the file to be let go", func() bool { return s.leases() == 0 })
				s.wantContent("/ann/file", good)
			}
		}
	}
}

func TestACutAppendCanBeRepeated(t *testing.T) {
	s := start(t, cluster.Options{})
	ann, good, more := s.ann(), []byte("the good file"), random(4*mib)
	s.put("/ann/log", good)
	const call = "POST /ann/log?op=APPEND&data=true"
	whole := fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(more), more)
	conn := s.sendRaw(ann, call, whole[:len(whole)-1])
	s.Await("a block to be committed", func() bool {
		status, err := s.admin.Stat(t.Context(), "/ann/log")
		return err == nil && status.Size > int64(len(good))
	})
	check(t, conn.CloseWrite())
	s.Await("the file to be let go", func() bool { return s.leases() == 0 })
	if status := statusOf(t, s.sendRaw(ann, call, whole)); status != http.StatusOK {
		t.Fatalf("the second try: status %d", status)
	}
	s.wantContent("/ann/log", append(good, more...))
}

func TestPartOfAFileIsNotTakenForAll(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann, good := s.ann(), []byte("the good file")
	s.put("/ann/file", good)
	const create, stream = "PUT /ann/file?op=CREATE&overwrite=true", chunked + "4\r\nfile\r\n0\r\n\r\n"
	for _, c := range []struct {
		what, call, rest string
		want             int
	}{
		{"a resumed upload", create + "&data=true", "Content-Range: bytes 9-12/13\r\nContent-Length: 4\r\n\r\nfile", http.StatusBadRequest},
		{"a stream before the redirect", create, stream, http.StatusBadRequest},
		{"a stream before an append's redirect", "POST /ann/file?op=APPEND", stream, http.StatusBadRequest},
		{"an empty stream", create, chunked + chunk(nil), http.StatusTemporaryRedirect},
		{"a stream that waits", create, "Expect: 100-continue\r\n" + chunked, http.StatusTemporaryRedirect},
	} {
		conn := s.sendRaw(ann, c.call, c.rest)
		if status := statusOf(t, conn); status != c.want {
			t.Errorf("%s: status %d, want %d", c.what, status, c.want)
		}
		check(t, conn.Close())
	}
	s.wantContent("/ann/file", good)
}

func TestARefusedUploadIsToldWhy(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	conn := s.sendRaw(s.ann(), "PUT /file?op=CREATE&data=true", chunked+chunk(random(16*mib))+chunk(nil))
	if status := statusOf(t, conn); status != http.StatusForbidden {
		t.Errorf("status %d", status)
	}
}

func TestAFailedReadNeverLooksLikeData(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	s.put("/ann/file", random(2*mib))
	_, blocks, err := s.admin.Locations(t.Context(), "/ann/file")
	check(t, err)
	s.DataNodes[0].FlipByte(blocks[1].Block.ID, 0)
	ann := s.ann()
	response := ann.send(ann.request("GET /ann/file?op=OPEN", nil))
	defer response.Body.Close()
	if got, err := io.ReadAll(response.Body); err == nil || !bytes.HasPrefix(random(2*mib), got) {
		t.Errorf("read %d bytes of a damaged file, with the error %v", len(got), err)
	}

	fsspec := ann.request("GET /ann/absent?op=OPEN&data=true", nil)
	fsspec.Header.Set("User-Agent", "python-requests/2.32")
	if response, err := ann.client.Do(fsspec); err == nil {
		response.Body.Close()
		t.Error("fsspec, which ignores the status, was sent an error's text")
	}
}

func TestUploadsAndTokensOutliveTheActive(t *testing.T) {
	s := start(t, cluster.Options{Standbys: 2})
	ann, former, data := s.ann(), s.ann(), random(3*mib)
	check(t, s.admin.RevokeToken(t.Context(), former.id))
	upload := s.beginUpload(ann, "PUT /ann/file?op=CREATE&data=true", data[:mib+5])
	s.Active().Kill()
	_, err := io.WriteString(upload, chunk(data[mib+5:])+chunk(nil))
	check(t, err)
	if status := statusOf(t, upload); status != http.StatusCreated {
		t.Fatalf("status %d", status)
	}
	s.wantContent("/ann/file", data)
	ann.want(listAnn, allowed)
	former.want(listAnn, refused)
}
