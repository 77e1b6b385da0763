//go:build linux

package processes

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"path/filepath"
	"time"

	"dfsctl/test/s3/signer"
	"dfsctl/wire"
)

// gateway is a node on the clients' host, and an S3 client of it.
type gateway struct {
	*node
	token wire.IssuedToken
	http  http.Client
}

func (c *cluster) newGateway() *gateway {
	ip := "127.0.0.1" // plain HTTP needs loopback
	if !c.network.bridged {
		ip = c.network.prefix + "1"
	}
	n := &node{host: c.network.clients, cluster: c, role: "gateway", name: "gw1", dir: filepath.Join(c.dir, "gw1"), address: ip + ":18020"}
	n.settings = []string{"listen=" + n.address, "http=" + ip + ":18021", "hdfs_listen=off"}
	return &gateway{node: n, http: http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{}}}
}

// send fails as otherwise unless the answer is a success, or says that there is no such object.
func (g *gateway) send(ctx context.Context, method, path string, body []byte, otherwise wire.Kind) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+g.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, wire.Invalid.Errorf("%v", err)
	}
	signer.New(string(g.token.ID), g.token.SigningSecret, time.Now()).Sign(request)
	response, err := g.http.Do(request)
	if err != nil {
		return nil, otherwise.Errorf("%v", err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		otherwise = wire.NotFound
	}
	text, _ := io.ReadAll(response.Body)
	return nil, otherwise.Errorf("%s: %s", response.Status, text)
}

func (g *gateway) Put(ctx context.Context, path string, data []byte) error {
	response, err := g.send(ctx, http.MethodPut, path, data, wire.NoAnswer)
	if err == nil {
		_ = response.Body.Close()
	}
	return err
}

func (g *gateway) Open(ctx context.Context, path string) (io.ReadCloser, int64, error) {
	response, err := g.send(ctx, http.MethodGet, path, nil, wire.Unavailable) //nolint:bodyclose // the caller closes it
	if err != nil {
		return nil, 0, err
	}
	return response.Body, response.ContentLength, nil
}
