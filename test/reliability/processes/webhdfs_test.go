//go:build linux

package processes

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/test/reliability/workload"
	"dfsctl/wire"
)

// webClient follows the gateway's redirects, as Hadoop's client does.
type webClient struct {
	httpClient
	token string
}

func (g *gateway) webHDFS(ctx context.Context) workload.Protocol {
	token, secret, err := g.cluster.admin.IssueToken(ctx, tokenHolder, tokenLife)
	must(g.cluster.t, err)
	c := &webClient{g.newHTTPClient(func(*http.Request) {}), hadooptoken.Of(token, secret).Text()}
	return workload.Protocol{Name: "WebHDFS", Put: c.put, Open: c.open, OpensAtomically: true, Append: c.append, AppendsWhole: true}
}

func (c *webClient) target(path, op string) string {
	return "/webhdfs/v1" + path + "?delegation=" + c.token + "&op=" + op
}

// put renames a draft, because a new file shows as empty while it is being sent.
func (c *webClient) put(ctx context.Context, path string, data []byte) error {
	draft := draftOf(path)
	if err := c.change(ctx, http.MethodPut, c.target(draft, "CREATE"), data, wire.Unavailable); err != nil {
		return err
	}
	return c.change(ctx, http.MethodPut, c.target(draft, "RENAME&renameoptions=OVERWRITE&destination="+url.QueryEscape(path)), nil, wire.NoAnswer)
}

func (c *webClient) append(ctx context.Context, path string, data []byte) error {
	return c.change(ctx, http.MethodPost, c.target(path, "APPEND"), data, wire.NoAnswer)
}

func (c *webClient) open(ctx context.Context, path string) (io.ReadCloser, int64, error) {
	return c.get(ctx, c.target(path, "OPEN"))
}
