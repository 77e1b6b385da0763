package wire

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"time"
)

// TokenLife is how long a block token is good for.
const TokenLife = time.Hour

const tokenMACSize = 16

// Token is a signed Grant. Only NameNodes and DataNodes look inside.
type Token []byte

// Grant is what a token allows.
type Grant struct {
	User    string
	Blocks  BlockRange
	Expires Time
	// Write, if not 0, allows writing at this stamp, and reading.
	Write Stamp
	// Length is how much of a block may be read.
	Length int64
}

// TokenKey is a secret that NameNodes and DataNodes share.
type TokenKey struct {
	ID     uint64 `msgpack:"id"`
	Secret []byte `msgpack:"secret"`
}

// NewTokenKey draws a key at random.
func NewTokenKey(id uint64) TokenKey { return TokenKey{ID: id, Secret: []byte(rand.Text())} }

func (k TokenKey) mac(signed []byte) []byte {
	mac := hmac.New(sha256.New, k.Secret)
	mac.Write(signed)
	return mac.Sum(nil)[:tokenMACSize]
}

// TokenKeys are the keys that are honoured. The last one signs.
type TokenKeys []TokenKey

// Sign makes the token for grant.
func (keys TokenKeys) Sign(grant Grant) Token {
	key := keys[len(keys)-1]
	b := make([]byte, 0, 64)
	for _, field := range [...]uint64{
		key.ID, uint64(grant.Blocks.First), uint64(grant.Blocks.Count),
		uint64(grant.Expires), uint64(grant.Write), uint64(grant.Length),
	} {
		b = binary.AppendUvarint(b, field)
	}
	b = append(b, grant.User...)
	return append(b, key.mac(b)...)
}

// Open returns the grant in a genuine token that was issued to bearer, expired or not.
// A DataNode may bear anyone's token, because it passes writes and copies on.
func (keys TokenKeys) Open(token Token, bearer Identity) (Grant, error) {
	signed := token[:max(len(token)-tokenMACSize, 0)]
	u := Unpacker{Rest: signed}
	keyID := u.Uint()
	for _, key := range keys {
		if key.ID != keyID || !hmac.Equal(key.mac(signed), token[len(signed):]) {
			continue
		}
		grant := Grant{
			Blocks:  BlockRange{First: BlockID(u.Uint()), Count: int(u.Uint())},
			Expires: Time(u.Uint()), Write: Stamp(u.Uint()), Length: int64(u.Uint()),
		}
		grant.User = string(u.Rest)
		if grant.User != bearer.Name && bearer.Role != RoleDataNode {
			return Grant{}, BadToken.Errorf("the block token was issued to someone else")
		}
		return grant, nil
	}
	return Grant{}, BadToken.Errorf("the block token was not issued by this cluster")
}

// AllowsRead returns a BadToken error unless the grant allows reading block.Length bytes of block now.
func (g Grant) AllowsRead(block Block, now time.Time) error {
	if block.Length > g.Length {
		return BadToken.Errorf("the block token covers only %d bytes of %v", g.Length, block.ID)
	}
	return g.allows(block.ID, now)
}

// AllowsWrite returns a BadToken error unless the grant allows writing the block at stamp now.
func (g Grant) AllowsWrite(id BlockID, stamp Stamp, now time.Time) error {
	if g.Write == 0 || g.Write != stamp {
		return BadToken.Errorf("the block token does not allow writing %v at stamp %d", id, stamp)
	}
	return g.allows(id, now)
}

func (g Grant) allows(id BlockID, now time.Time) error {
	if !g.Blocks.Contains(id) {
		return BadToken.Errorf("the block token is not for %v", id)
	}
	if TimeOf(now) > g.Expires {
		return BadToken.Errorf("the block token has expired; if it is new, check the nodes' clocks")
	}
	return nil
}
