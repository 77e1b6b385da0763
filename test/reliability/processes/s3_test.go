//go:build linux

package processes

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"dfsctl/test/reliability/workload"
	"dfsctl/test/s3/signer"
	"dfsctl/wire"
)

// s3Client signs its requests with the gateway's token.
type s3Client struct {
	*gateway
	http http.Client
}

func (g *gateway) s3() workload.Protocol {
	c := &s3Client{g, http.Client{Timeout: callTimeout, Transport: &http.Transport{}}}
	return workload.Protocol{Name: "S3", Put: c.put, Open: c.open, OpensAtomically: true}
}

// send fails as otherwise unless the answer is a success, or says that there is no such object.
func (g *s3Client) send(ctx context.Context, method, path string, body []byte, otherwise wire.Kind) (*http.Response, error) {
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

func (g *s3Client) put(ctx context.Context, path string, data []byte) error {
	response, err := g.send(ctx, http.MethodPut, path, data, wire.NoAnswer)
	if err == nil {
		_ = response.Body.Close()
	}
	return err
}

func (g *s3Client) open(ctx context.Context, path string) (io.ReadCloser, int64, error) {
	response, err := g.send(ctx, http.MethodGet, path, nil, wire.Unavailable) //nolint:bodyclose // the caller closes it
	if err != nil {
		return nil, 0, err
	}
	return response.Body, response.ContentLength, nil
}
