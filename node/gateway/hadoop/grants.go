package hadoop

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"sync/atomic"

	"dfsctl/wire"
)

// grant is all that it takes to read a block for a caller.
type grant struct {
	Proof   wire.Proof        `msgpack:"proof"`
	Located wire.LocatedBlock `msgpack:"located"`
}

// grants seals each into the block token that the caller is given, so that an open file costs the gateway no memory.
// The key ends with the process. Hadoop then asks for new tokens.
type grants struct {
	cipher cipher.AEAD
	sealed atomic.Uint64
}

func newGrants() (*grants, error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // never fails
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCM(block)
	return &grants{cipher: aead}, err
}

// seal puts the grant in the token's password, which Hadoop never logs.
func (g *grants) seal(granted *grant) (token, error) {
	plain, err := wire.Marshal(granted)
	if err != nil {
		return token{}, err
	}
	nonce := make([]byte, g.cipher.NonceSize())
	binary.BigEndian.PutUint64(nonce, g.sealed.Add(1))
	return token{Identifier: nonce, Password: g.cipher.Seal(nil, nonce, plain, nil), Kind: blockTokenKind}, nil
}

func (g *grants) open(t token) (granted grant, err error) {
	if len(t.Identifier) != g.cipher.NonceSize() {
		return granted, errBadBlockToken
	}
	plain, err := g.cipher.Open(nil, t.Identifier, t.Password, nil)
	if err != nil {
		return granted, errBadBlockToken
	}
	return granted, wire.UnmarshalChecked(plain, &granted)
}
