package client

import (
	"context"
	"iter"
	"time"

	"dfsctl/wire"
)

// IssueToken makes an access token for a gateway. Its secret is drawn here, and cannot be had again.
func (c *Client) IssueToken(ctx context.Context, holder wire.TokenHolder, life time.Duration) (wire.AccessToken, wire.TokenSecret, error) {
	secret := wire.NewTokenSecret()
	token, err := Change(ctx, c, wire.IssueToken, &wire.IssueTokenRequest{TokenHolder: holder, Digest: secret.Digest(), Life: life})
	if err != nil {
		return token.AccessToken, nil, err
	}
	return token.AccessToken, secret, nil
}

// IssueSigningToken makes an access token that also serves S3 and hdfs://. Its ID is S3's access key, and its signing
// secret the secret key. Neither secret can be had again.
func (c *Client) IssueSigningToken(ctx context.Context, holder wire.TokenHolder, life time.Duration) (wire.IssuedToken, wire.TokenSecret, error) {
	secret := wire.NewTokenSecret()
	token, err := Change(ctx, c, wire.IssueToken, &wire.IssueTokenRequest{TokenHolder: holder, Digest: secret.Digest(), Life: life, Secret: secret})
	if err != nil {
		return token, nil, err
	}
	return token, secret, nil
}

// Tokens yields the access tokens that work: all to an administrator, and to others their own. An error ends it.
func (c *Client) Tokens(ctx context.Context) iter.Seq2[wire.AccessToken, error] {
	return paged(func(after wire.TokenID) ([]wire.AccessToken, wire.TokenID, error) {
		reply, err := Query(ctx, c, wire.ListTokens, &wire.ListTokensRequest{After: after})
		return reply.Tokens, reply.Next, err
	})
}

// RevokeToken ends an access token.
func (c *Client) RevokeToken(ctx context.Context, id wire.TokenID) error {
	_, err := Change(ctx, c, wire.RevokeToken, &wire.RevokeTokenRequest{ID: id})
	return err
}
