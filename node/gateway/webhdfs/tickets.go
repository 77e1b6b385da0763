package webhdfs

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"time"

	"dfsctl/wire"
)

const (
	// ticketParam proves a second step for a caller who sends a token in a header, and follows the Location alone.
	ticketParam = "ticket"
	ticketLife  = time.Hour
)

// tickets seals tokens for URLs, which end up in logs and messages. A ticket serves one operation on one path, for a while.
type tickets struct{ cipher.AEAD }

func newTickets() tickets {
	key := make([]byte, 32)
	_, _ = rand.Read(key)                            // never fails
	block, _ := aes.NewCipher(key)                   // nor does this, with such a key
	sealer, _ := cipher.NewGCMWithRandomNonce(block) // nor this, with AES
	return tickets{sealer}
}

func (t tickets) issue(secret wire.TokenSecret, purpose string, now time.Time) string {
	plain := append(binary.BigEndian.AppendUint64(nil, uint64(now.Add(ticketLife).Unix())), secret...)
	return base64.RawURLEncoding.EncodeToString(t.Seal(nil, nil, plain, []byte(purpose)))
}

func (t tickets) redeem(ticket, purpose string, now time.Time) (wire.TokenSecret, error) {
	sealed, _ := base64.RawURLEncoding.DecodeString(ticket) // what is left of a bad one does not open
	plain, err := t.Open(nil, nil, sealed, []byte(purpose))
	if err != nil || now.Unix() > int64(binary.BigEndian.Uint64(plain)) {
		return nil, wire.Unauthenticated.Errorf("the URL has been changed, has expired or came from another gateway; send your token with it")
	}
	return plain[8:], nil
}
