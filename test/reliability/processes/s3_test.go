//go:build linux

package processes

import (
	"context"
	"net/http"
	"time"

	"dfsctl/test/reliability/workload"
	"dfsctl/test/s3/signer"
	"dfsctl/wire"
)

func (g *gateway) s3() workload.Protocol {
	c := g.newHTTPClient(func(request *http.Request) {
		signer.New(string(g.token.ID), g.token.SigningSecret, time.Now()).Sign(request)
	})
	put := func(ctx context.Context, path string, data []byte) error {
		return c.change(ctx, http.MethodPut, path, data, wire.NoAnswer)
	}
	return workload.Protocol{Name: "S3", Put: put, Open: c.get, OpensAtomically: true}
}
