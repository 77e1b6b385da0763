package namespace

import (
	"encoding/base32"

	"dfsctl/wire"
)

// SigningSecret returns the secret with which a token signs, and the proof that a sound signature earns a gateway.
// That proof is the salt of the secret, so the gateway cannot derive the secret without the key, which it never has.
func (ns *Namespace) SigningSecret(id wire.TokenID, now wire.Time) (wire.SigningSecret, wire.Proof, error) {
	at, found := ns.findToken(id)
	if !found {
		return "", wire.Proof{}, errNoToken(id)
	}
	token := &ns.Tokens[at]
	if _, err := ns.Bearer(token.Digest, now); err != nil {
		return "", wire.Proof{}, err
	}
	if token.Secret == nil {
		return "", wire.Proof{}, wire.Unauthenticated.Errorf("the token %s is only for WebHDFS; get another with `dfsctl token issue --s3` or `--hadoop-conf`", id)
	}
	// Letters and digits need no quoting in a shell, a URL or a settings file. 25 bytes make the usual 40 of them.
	secret := base32.StdEncoding.EncodeToString(wire.MAC(ns.SigningKey, "secret "+string(token.Secret))[:25])
	return wire.SigningSecret(secret), wire.Proof{Secret: token.Secret}, nil
}

// NonceKey is the key of the nonces that one gateway is given.
func (ns *Namespace) NonceKey(gateway string) []byte {
	return wire.MAC(ns.SigningKey, "nonce "+gateway)
}
