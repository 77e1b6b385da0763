package webhdfs

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"dfsctl/node/gateway"
	"dfsctl/test/cluster"
)

func TestAFailureCountsAgainstTheGatewayUnlessItsCallerLeft(t *testing.T) {
	statuses := make(chan int, 10)
	s := start(t, cluster.Options{}, func(config *gateway.Config) {
		config.Served = func(_ string, status int, _ time.Duration) { statuses <- status }
	})
	ann := s.bearer("http", time.Hour, "ann", "dev")

	conn, err := net.Dial("tcp", s.address)
	check(t, err)
	_, err = fmt.Fprintf(conn, "PUT /webhdfs/v1/ann/half?op=CREATE&data=true HTTP/1.1\r\nHost: gw\r\nAuthorization: Bearer %s\r\nContent-Length: 100\r\n\r\nhalf", ann.token)
	check(t, err)
	check(t, conn.Close())
	if status := <-statuses; status != 0 {
		t.Errorf("an abandoned upload counts as %d", status)
	}

	s.put("/ann/rotten", random(3*mib))
	_, blocks, err := s.admin.Locations(t.Context(), "/ann/rotten")
	check(t, err)
	for _, dn := range s.DataNodes {
		dn.FlipByte(blocks[2].Block.ID, 7)
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, ann.base+"/ann/rotten?op=OPEN&data=true&delegation="+ann.token, nil)
	check(t, err)
	reply, err := ann.client.Do(request)
	check(t, err)
	defer reply.Body.Close()
	if _, err := io.Copy(io.Discard, reply.Body); reply.StatusCode != http.StatusOK || err == nil {
		t.Fatalf("the download did not fail midway: %s, %v", reply.Status, err)
	}
	if status := <-statuses; status < http.StatusInternalServerError {
		t.Errorf("a download that failed midway counts as %d", status)
	}
}
