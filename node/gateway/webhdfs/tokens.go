package webhdfs

import (
	"net/http"
	"strings"
	"time"

	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/wire"
)

// The operations whose parameter token is both what they are about and their proof, since Hadoop sends them no other.
const renewToken, cancelToken = "RENEWDELEGATIONTOKEN", "CANCELDELEGATIONTOKEN"

// proof finds the token. It never reads user.name.
func (q *request) proof() (proof wire.Proof, err error) {
	token := q.text("delegation")
	if q.op == renewToken || q.op == cancelToken {
		if token = q.needed("token"); q.invalid != nil {
			return proof, q.invalid
		}
	}
	if token == "" {
		token = tokenInHeader(q.http)
	}
	switch {
	case token != "":
		proof.Secret, err = hadooptoken.SecretOf(token)
	case q.text(ticketParam) != "" && q.isSecondStep():
		proof.Secret, err = q.tickets.redeem(q.text(ticketParam), q.purpose(), time.Now())
	default:
		err = wire.Unauthenticated.Errorf("send a token from `dfsctl token issue`, as Authorization: Bearer TOKEN or as delegation=TOKEN; user.name and client certificates are ignored")
	}
	return proof, err
}

func tokenInHeader(r *http.Request) string {
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return bearer
	}
	_, password, _ := r.BasicAuth()
	return password
}

// purpose is all that a ticket's holder may not change. A reader adds its own offsets.
func (q *request) purpose() string {
	parts := []string{q.op, q.path}
	for _, name := range []string{"overwrite", "createflag", "permission", "unmaskedpermission"} {
		parts = append(parts, q.text(name))
	}
	return strings.Join(parts, "\x00")
}

// delegationToken gives the bearer of a token that same one, so that no token can prolong itself.
func (q *request) delegationToken() error {
	token := hadooptoken.Token{User: q.caller.User, Expires: q.caller.Expires, Secret: q.caller.Proof.Secret}
	return q.json(object{"Token": object{"urlString": token.Text()}})
}

// renew tells when the token ends. Unlike HDFS's, it has its whole life from the start.
func (q *request) renew() error {
	if _, err := q.caller.Groups(q.ctx); err != nil { // any call has the NameNode judge the token, which may just have been revoked
		return err
	}
	return q.json(object{"long": q.caller.Expires})
}

func (q *request) cancel() error {
	return q.caller.RevokeToken(q.ctx, q.caller.Proof.Secret.Digest().ID())
}
