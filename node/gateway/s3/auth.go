package s3

import (
	"errors"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// maxCachedKeys bounds the keys that are remembered. One that is forgotten costs a call.
const maxCachedKeys = 4096

// keyCache has the signing keys that the NameNode has given for sound signatures. It need not hear of
// revocations, because the NameNode judges the proof at each call.
type keyCache struct {
	mu   sync.RWMutex
	keys map[scopedKey]wire.SigV4Reply
}

type scopedKey struct {
	accessKey wire.TokenID
	scope     string
}

func newKeyCache() *keyCache { return &keyCache{keys: map[scopedKey]wire.SigV4Reply{}} }

func (c *keyCache) get(s *signature) (wire.SigV4Reply, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	known, found := c.keys[scopedKey{s.accessKey, s.scope}]
	return known, found
}

func (c *keyCache) put(s *signature, known wire.SigV4Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for old := range c.keys {
		if len(c.keys) < maxCachedKeys {
			break
		}
		delete(c.keys, old)
	}
	c.keys[scopedKey{s.accessKey, s.scope}] = known
}

// authenticate sets the request's signature and its caller, who must be released.
func (q *request) authenticate() (err error) {
	if q.signature, err = parseSignature(q.http.Header, q.query, time.Now()); err != nil {
		return err
	}
	var known wire.SigV4Reply
	for _, path := range signedPaths(q.http.URL) {
		if known, err = q.prove(q.signature.stringToSign(q.http, path, q.query)); !errors.Is(err, wire.BadSignature) {
			break
		}
	}
	if err == nil {
		q.signature.key = known.Key
		q.caller, err = q.gateway.Acquire(q.ctx, known.Proof)
	}
	return err
}

func (q *request) prove(stringToSign string) (wire.SigV4Reply, error) {
	s := q.signature
	if known, found := q.keys.get(s); found {
		if !known.Key.Signed(stringToSign, s.value) {
			return known, wire.BadSignature.Errorf("the signature was not made with the secret key of %s", s.accessKey)
		}
		return known, nil
	}
	known, err := client.Query(q.ctx, q.gateway.Own(), wire.ProveSigV4, &wire.SigV4{AccessKey: s.accessKey, StringToSign: stringToSign, Signature: s.value})
	if err == nil {
		q.keys.put(s, known)
	}
	return known, err
}
