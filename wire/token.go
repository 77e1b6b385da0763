package wire

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"
)

const (
	tokenMACSize = 16
	// retiredKeys is how many keys are honoured after they have ceased to sign, for the sake of idle readers.
	retiredKeys = 7
)

// Token is a signed Grant. Only NameNodes and DataNodes look inside.
type Token []byte

// Grant is what a token allows.
type Grant struct {
	// User and Serial are those of the certificate that the token was issued to, with which it is revoked.
	User    string
	Serial  Serial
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
	Made   Time   `msgpack:"made"`
}

// NewTokenKey draws a key at random.
func NewTokenKey(id uint64) TokenKey {
	return TokenKey{ID: id, Secret: []byte(rand.Text()), Made: TimeOf(time.Now())}
}

func (k TokenKey) mac(signed []byte) []byte {
	mac := hmac.New(sha256.New, k.Secret)
	mac.Write(signed)
	return mac.Sum(nil)[:tokenMACSize]
}

// TokenKeys are the keys that are honoured, oldest first. The newest signs nothing until the next
// rotation, by when every DataNode has it. The one before it signs.
type TokenKeys []TokenKey

// Newest is the key that was added last.
func (keys TokenKeys) Newest() TokenKey { return keys[len(keys)-1] }

// Rotated returns the keys with one more, and without those that are too old.
func (keys TokenKeys) Rotated(next TokenKey) TokenKeys {
	return slices.Concat(keys[max(len(keys)-retiredKeys-1, 0):], TokenKeys{next})
}

// Precede reports whether token names the key that would come next.
func (keys TokenKeys) Precede(token Token) bool {
	u := Unpacker{Rest: token}
	return len(keys) > 0 && u.Uint() == keys.Newest().ID+1
}

// Sign makes the token for grant.
func (keys TokenKeys) Sign(grant Grant) Token {
	key := keys[max(len(keys)-2, 0)]
	b := make([]byte, 0, 80)
	for _, field := range [...]uint64{
		key.ID, uint64(grant.Blocks.First), uint64(grant.Blocks.Count),
		uint64(grant.Expires), uint64(grant.Write), uint64(grant.Length), uint64(grant.Serial),
	} {
		b = binary.AppendUvarint(b, field)
	}
	b = append(b, grant.User...)
	return append(b, key.mac(b)...)
}

// Open returns the grant in a genuine token that was issued to bearer, expired or not.
// A DataNode may bear anyone's token, because it passes writes and copies on, and a gateway those
// that the NameNode gave it for its users.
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
			Expires: Time(u.Uint()), Write: Stamp(u.Uint()), Length: int64(u.Uint()), Serial: Serial(u.Uint()),
		}
		grant.User = string(u.Rest)
		if grant.User != bearer.Name && !(DataNodes | Gateways).Admits(bearer) {
			return Grant{}, BadToken.Errorf("the block token was issued to someone else")
		}
		return grant, nil
	}
	if len(keys) > 0 && keyID > 0 && keyID < keys[0].ID {
		return Grant{}, BadToken.Errorf("the file's block token cannot be renewed, because it was left unread for long or the authority was replaced; open it again")
	}
	return Grant{}, BadToken.Errorf("the block token was not issued by this cluster")
}

// OpenToken is TokenKeys.Open for a token whose user has not been revoked since.
func (s *NodeSettings) OpenToken(token Token, bearer Identity) (Grant, error) {
	grant, err := s.Keys.Open(token, bearer)
	if err == nil && s.Revoked.Ends(grant.User, grant.Serial) {
		return Grant{}, BadToken.Errorf("the block token was issued to a certificate that is revoked; open the file again")
	}
	return grant, err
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
