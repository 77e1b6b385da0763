package webhdfs

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestARedirectCanBeFollowedWithoutTheHeader(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann, follower := s.ann(), s.stranger("https")
	create := ann.firstStep("PUT /ann/f?op=CREATE")
	follower.upload(create, []byte("one"), http.StatusCreated)
	follower.upload(ann.firstStep("POST /ann/f?op=APPEND"), []byte(" two"), http.StatusOK)
	open := ann.firstStep("GET /ann/f?op=OPEN")
	follower.want(open+"&offset=4", "200 two")

	if strings.Contains(open, ann.token[20:50]) {
		t.Errorf("the token is in the URL %s", open)
	}
	follower.want(strings.Replace(open, "/ann/f", "/ann/g", 1), refused)
	follower.want(open+"&op=GETFILESTATUS", refused)
	follower.want(create+"&overwrite=true", refused)
	check(t, s.admin.RevokeToken(t.Context(), ann.id))
	follower.want(open+"&noredirect=true&data=false", refused)
	s.Await("the ticket to end with its token", func() bool {
		status, _ := follower.do(open, nil)
		return status == http.StatusUnauthorized
	})
}

func TestATokenRenewsAndCancelsItselfAlone(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	token, secret, err := s.admin.IssueToken(t.Context(), wire.TokenHolder{User: "ann"}, time.Hour)
	check(t, err)
	text, other, hadoop := hadooptoken.Of(token, secret).Text(), s.ann(), s.stranger("https")
	gateway := s.Client(func(c *client.Config) {
		c.Credentials, c.For = s.Credentials(wire.Identity{Name: "gw2", Role: wire.RoleGateway}), &wire.Proof{Secret: secret}
	})
	if err := gateway.RevokeToken(t.Context(), other.id); wire.KindOf(err) != wire.Denied {
		t.Errorf("one token revokes another: %v", err)
	}
	hadoop.want("PUT /?op=RENEWDELEGATIONTOKEN&token="+text, fmt.Sprintf(`200 {"long":%d}`, token.Expires))
	other.want("PUT /?op=CANCELDELEGATIONTOKEN", "400 ")
	other.want("PUT /?op=CANCELDELEGATIONTOKEN&token="+text, "200 ")
	hadoop.want("PUT /?op=RENEWDELEGATIONTOKEN&token="+text, refused)
	hadoop.want(listAnn+"&delegation="+text, refused)
	other.want(listAnn, allowed)
}
