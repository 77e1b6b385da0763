package wire

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"slices"
	"strings"
	"time"
)

// AuthorityNotice is how long before an authority expires people are told to replace it.
const AuthorityNotice = 180 * 24 * time.Hour

// AuthorityID names an authority: it is the start of the SHA-256 of its public key, in hex.
type AuthorityID string

// AuthorityIDOf names the authority that has this certificate.
func AuthorityIDOf(authority *x509.Certificate) AuthorityID {
	sum := sha256.Sum256(authority.RawSubjectPublicKeyInfo)
	return AuthorityIDOfDigest(sum[:])
}

// AuthorityIDOfDigest names the authority whose public key has this SHA-256.
func AuthorityIDOfDigest(digest []byte) AuthorityID {
	return AuthorityID(hex.EncodeToString(digest[:min(len(digest), 8)]))
}

// VerifiedIdentity reads a certificate from the chains that verifying it gave.
func VerifiedIdentity(chains [][]*x509.Certificate) (Identity, error) {
	chain := chains[0]
	who, err := IdentityOf(chain[0])
	who.Authority = AuthorityIDOf(chain[len(chain)-1])
	return who, err
}

// An authority's retirement is a revocation under a name that no holder can have. So it is logged, spread
// and kept through a restore as revocations are. It lasts for ever, which `revoke` allows no other to.
const authorityPrefix = "authority:"

var forEver = SerialAt(time.Date(9000, time.January, 1, 0, 0, 0, 0, time.UTC))

func (id AuthorityID) name() string { return authorityPrefix + string(id) }

// Retirement is the revocation that ends all that the authority has signed.
func (id AuthorityID) Retirement() Revocation { return Revocation{id.name(), forEver} }

// Retired returns the authority that r retires, if it does.
func (r Revocation) Retired() (AuthorityID, bool) {
	id, found := strings.CutPrefix(r.Name, authorityPrefix)
	return AuthorityID(id), found && r.Through >= forEver
}

// Retires reports whether the authority is retired. The empty ID stands for the cluster's first.
func (list Revocations) Retires(id AuthorityID) bool {
	if id == "" {
		return len(list.Retirements()) > 0
	}
	return list.Ends(id.name(), forEver)
}

// Retirements returns those of the revocations that retire an authority.
func (list Revocations) Retirements() (retirements Revocations) {
	for i, _ := list.find(authorityPrefix); i < len(list) && strings.HasPrefix(list[i].Name, authorityPrefix); i++ {
		if _, retires := list[i].Retired(); retires {
			retirements = append(retirements, list[i])
		}
	}
	return retirements
}

// Sparing returns the list without the retirement of one authority.
func (list Revocations) Sparing(id AuthorityID) Revocations {
	return slices.DeleteFunc(slices.Clone(list), func(r Revocation) bool { return r.Name == id.name() })
}

// EndsHolder reports whether a verified certificate is revoked, or its authority retired.
func (list Revocations) EndsHolder(who Identity) bool {
	return list.Ends(who.Name, who.Serial) || list.Retires(who.Authority)
}

// dropRetired stops trusting the authorities that are retired, and showing their certificates, whatever the files say.
func (c *Credentials) dropRetired() {
	revoked := c.peers.revocations()
	if len(revoked.Retirements()) == 0 {
		return
	}
	c.renewing.Lock()
	defer c.renewing.Unlock()
	if next, err := newKeyring(c.current.Load().files, c.peers.revocations()); err == nil { // the files have been parsed before
		c.current.Store(next)
	}
}

// Trust describes the authorities of a set of credentials.
type Trust struct {
	// Authority signed the newest certificate, and lasts until Expires.
	Authority AuthorityID `msgpack:"authority"`
	Expires   Time        `msgpack:"expires"`
	// Replaced is the authority that it is replacing, until that is retired.
	Replaced AuthorityID `msgpack:"replaced,omitempty"`
}

// Trust describes the authorities as they are now.
func (c *Credentials) Trust() Trust {
	keys := c.current.Load()
	trust := Trust{Authority: keys.Authority, Replaced: keys.replaced()}
	if i := slices.Index(keys.names, keys.Authority.name()); i >= 0 {
		trust.Expires = TimeOf(keys.authorities[i].NotAfter)
	}
	return trust
}

// Authorities returns the certificates of those that are trusted. The caller must not change them.
func (c *Credentials) Authorities() []*x509.Certificate { return c.current.Load().authorities }

// Moved returns the names that can do without the authority that is being replaced: they have shown
// a certificate of the new one, and have no connection under the old.
func (c *Credentials) Moved() map[string]bool {
	own, p := c.Current(), c.peers
	p.mu.Lock()
	defer p.mu.Unlock()
	moved := map[string]bool{}
	for name, authority := range p.moved {
		if authority == own.Authority {
			moved[name] = true
		}
	}
	for _, peer := range p.open {
		if peer.Authority != own.Authority {
			delete(moved, peer.Name)
		}
	}
	moved[own.Name] = true
	return moved
}
