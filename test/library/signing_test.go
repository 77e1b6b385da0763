package library

import (
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func signingToken(t *testing.T, issuer cluster.Client) wire.IssuedToken {
	token, _, err := issuer.IssueSigningToken(t.Context(), wire.TokenHolder{User: "ann"}, time.Hour)
	check(t, err)
	return token
}

func gatewayNamed(c *cluster.Cluster, name string) *client.Client {
	return c.Client(func(config *client.Config) {
		config.Credentials = c.Credentials(wire.Identity{Name: name, Role: wire.RoleGateway})
	}).Client
}

func signedAt(token wire.IssuedToken, at time.Time) wire.SigV4 {
	scope := at.UTC().Format("20060102") + "/eu/s3/aws4_request"
	text := "AWS4-HMAC-SHA256\n" + at.UTC().Format(wire.SigV4TimeLayout) + "\n" + scope + "\nhash"
	return wire.SigV4{AccessKey: token.ID, StringToSign: text, Signature: token.SigningSecret.ScopeKey(scope).Sign(text)}
}

func answerChallenge(t *testing.T, gateway *client.Client, token wire.IssuedToken) wire.DigestRequest {
	challenge, err := client.Query(t.Context(), gateway, wire.NewNonce, &wire.Empty{})
	check(t, err)
	answer := wire.DigestRequest{Token: token.ID, DigestMD5: wire.DigestMD5{Username: "ann", Realm: "default", Nonce: challenge.Nonce, CNonce: "c", URI: "/default"}}
	answer.Response, _ = answer.Answers([]byte(token.SigningSecret))
	return answer
}

func TestASignatureEarnsAGatewayAProofUntilTheTokenIsRevoked(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 1})
	token, other, gateway, now := signingToken(t, c.Client()), signingToken(t, c.Client()), gatewayNamed(c, "gw1"), time.Now()
	bearerOnly, _, err := u.IssueToken(u.ctx, wire.TokenHolder{User: "ann"}, time.Hour)
	check(t, err)
	signed, answer := signedAt(token, now), answerChallenge(t, gateway, token)
	c.NameNode.Kill()
	c.NameNode.Start()

	bySigV4, err := client.Query(u.ctx, gateway, wire.ProveSigV4, &signed)
	if check(t, err); !bySigV4.Key.Signed(signed.StringToSign, signed.Signature) {
		t.Error("the key is not the signature's")
	}
	byDigest, err := client.Query(u.ctx, gateway, wire.ProveDigest, &answer)
	check(t, err)
	for _, proof := range []wire.Proof{bySigV4.Proof, byDigest.Proof} {
		if who, err := client.Query(u.ctx, gateway, wire.Identify, &proof); err != nil || who.User != "ann" {
			t.Errorf("the proof stands for %q, with the error %v", who.User, err)
		}
	}

	refused := func(what string, want wire.Kind, signed wire.SigV4, answer wire.DigestRequest) {
		t.Helper()
		_, sigV4Err := client.Query(u.ctx, gateway, wire.ProveSigV4, &signed)
		_, digestErr := client.Query(u.ctx, gateway, wire.ProveDigest, &answer)
		if wire.KindOf(sigV4Err) != want || wire.KindOf(digestErr) != want {
			t.Errorf("%s: got %v and %v, want %s", what, sigV4Err, digestErr, string(want))
		}
	}
	other.ID = token.ID
	refused("another's secret", wire.BadSignature, signedAt(other, now), answerChallenge(t, gateway, other))
	refused("a replay", wire.BadSignature, signedAt(token, now.AddDate(0, 0, -8)), answerChallenge(t, gatewayNamed(c, "gw2"), token))
	noSecret := wire.IssuedToken{AccessToken: bearerOnly}
	refused("a token that does not sign", wire.Unauthenticated, signedAt(noSecret, now), answerChallenge(t, gateway, noSecret))
	check(t, u.RevokeToken(u.ctx, token.ID))
	refused("a revoked token", wire.Unauthenticated, signed, answer)
	if _, err := client.Query(u.ctx, gateway, wire.Identify, &bySigV4.Proof); wire.KindOf(err) != wire.Unauthenticated {
		t.Errorf("the proof outlives the token: %v", err)
	}
}
