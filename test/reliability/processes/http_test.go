//go:build linux

package processes

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"dfsctl/wire"
)

// httpClient gives the gateway's answers the kinds that the workload knows.
type httpClient struct {
	address string
	sign    func(*http.Request)
	http    *http.Client
}

func (g *gateway) newHTTPClient(sign func(*http.Request)) httpClient {
	return httpClient{g.address, sign, &http.Client{Timeout: callTimeout, Transport: &http.Transport{}}}
}

// send fails as otherwise unless the answer is a success, or says that there is no such file.
func (c httpClient) send(ctx context.Context, method, target string, body []byte, otherwise wire.Kind) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.address+target, bytes.NewReader(body))
	if err != nil {
		return nil, wire.Invalid.Errorf("%v", err)
	}
	c.sign(request)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, otherwise.Errorf("%v", err)
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusCreated {
		return response, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		otherwise = wire.NotFound
	}
	text, _ := io.ReadAll(response.Body)
	return nil, otherwise.Errorf("%s: %s", response.Status, text)
}

func (c httpClient) change(ctx context.Context, method, target string, body []byte, otherwise wire.Kind) error {
	response, err := c.send(ctx, method, target, body, otherwise)
	if err == nil {
		_ = response.Body.Close()
	}
	return err
}

func (c httpClient) get(ctx context.Context, target string) (io.ReadCloser, int64, error) {
	response, err := c.send(ctx, http.MethodGet, target, nil, wire.Unavailable) //nolint:bodyclose // the caller closes it
	if err != nil {
		return nil, 0, err
	}
	return response.Body, response.ContentLength, nil
}
