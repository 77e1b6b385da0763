package namenode

import (
	"crypto/hmac"
	"crypto/rand"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

const nonceLife = time.Minute

// serveSigning answers the calls with which gateways have signatures judged.
func serveSigning(rt *router) {
	handleLookup(rt, wire.ProveSigV4, func(_ request, ns *namespace.Namespace, r *wire.SigV4) (wire.SigV4Reply, error) {
		now := time.Now()
		secret, proof, err := ns.SigningSecret(r.AccessKey, wire.TimeOf(now))
		if err != nil {
			return wire.SigV4Reply{}, err
		}
		key, err := r.Check(secret, now)
		if err != nil {
			return wire.SigV4Reply{}, err
		}
		return wire.SigV4Reply{Proof: proof, Key: key}, nil
	})
	handleLookup(rt, wire.NewNonce, func(q request, ns *namespace.Namespace, _ *wire.Empty) (wire.NonceReply, error) {
		return wire.NonceReply{Nonce: nonceKey(ns.NonceKey(q.call.Identity.Name)).issue(time.Now())}, nil
	})
	handleLookup(rt, wire.ProveDigest, func(q request, ns *namespace.Namespace, r *wire.DigestRequest) (wire.DigestReply, error) {
		now := time.Now()
		secret, proof, err := ns.SigningSecret(r.Token, wire.TimeOf(now))
		if err != nil {
			return wire.DigestReply{}, err
		}
		if !nonceKey(ns.NonceKey(q.call.Identity.Name)).issued(r.Nonce, now) {
			return wire.DigestReply{}, wire.BadSignature.Errorf("the nonce is too old, or is another gateway's; connect again")
		}
		rspAuth, err := r.Check([]byte(secret), r.Response)
		if err != nil {
			return wire.DigestReply{}, err
		}
		return wire.DigestReply{Proof: proof, RspAuth: rspAuth}, nil
	})
}

// nonceKey makes nonces that need no record, and so outlive a failover. Each is its time, a random part and a MAC of both.
type nonceKey []byte

func (k nonceKey) issue(now time.Time) string {
	return k.seal(strconv.FormatInt(now.Unix(), 10), rand.Text())
}

func (k nonceKey) seal(made, random string) string {
	return made + "-" + random + "-" + hex.EncodeToString(wire.MAC(k, made+"-"+random)[:16])
}

func (k nonceKey) issued(nonce string, now time.Time) bool {
	made, rest, _ := strings.Cut(nonce, "-")
	random, _, _ := strings.Cut(rest, "-")
	seconds, err := strconv.ParseInt(made, 10, 64)
	return err == nil && hmac.Equal([]byte(k.seal(made, random)), []byte(nonce)) && now.Sub(time.Unix(seconds, 0)).Abs() <= nonceLife
}
