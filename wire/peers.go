package wire

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Connection is an open connection, as the credentials that secure it know it.
type Connection interface {
	// Close ends the connection. It must make Closed true, and then call Credentials.Untrack.
	Close()
	Closed() bool
}

type trackedPeer struct {
	Holder
	expiry *time.Timer // closes the connection when the peer's certificate expires
}

// peers is the connections that one holder of credentials has open, in either direction, and the
// revocations that it has heard of. A connection lasts only as long as both its certificates do.
type peers struct {
	mu      sync.Mutex
	open    map[Connection]trackedPeer
	revoked Revocations
	// moved are the names that have shown a certificate of the new authority during a replacement.
	moved map[string]AuthorityID
	// heard is the revocations in the order of their arrival. quiet ends when it grows.
	heard    []Revocation
	quiet    context.Context
	endQuiet context.CancelFunc
}

func newPeers() *peers {
	p := &peers{open: map[Connection]trackedPeer{}, moved: map[string]AuthorityID{}}
	p.quiet, p.endQuiet = context.WithCancel(context.Background())
	return p
}

// Track has conn closed when its peer's certificate expires or is revoked. It reports false if that is revoked already.
func (c *Credentials) Track(conn Connection, peer Holder) bool {
	p := c.peers
	p.mu.Lock()
	defer p.mu.Unlock()
	keys := c.current.Load()
	if p.revoked.Ends(peer.Name, peer.Serial) || !keys.trusts(peer.Authority) {
		return false
	}
	if keys.replaced() != "" && peer.Authority == keys.Authority {
		p.moved[peer.Name] = peer.Authority
	}
	if !conn.Closed() {
		p.open[conn] = trackedPeer{peer, time.AfterFunc(time.Until(peer.Expires), conn.Close)}
	}
	return true
}

// Untrack forgets a connection that has been closed.
func (c *Credentials) Untrack(conn Connection) {
	p := c.peers
	p.mu.Lock()
	defer p.mu.Unlock()
	if peer, ok := p.open[conn]; ok {
		peer.expiry.Stop()
		delete(p.open, conn)
	}
}

func (p *peers) find(wanted func(peer Holder) bool) map[Connection]Holder {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := map[Connection]Holder{}
	for conn, peer := range p.open {
		if wanted(peer.Holder) {
			found[conn] = peer.Holder
		}
	}
	return found
}

func (p *peers) closeIf(unwanted func(peer Holder) bool) {
	for conn := range p.find(unwanted) {
		conn.Close()
	}
}

// RevokedSince returns the revocations heard after the first n, and a context that ends when there are more.
func (c *Credentials) RevokedSince(n int) ([]Revocation, context.Context) {
	p := c.peers
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.heard[n:], p.quiet
}

func (p *peers) revocations() Revocations {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.revoked
}

// hear reports whether any of the revocations is news.
func (p *peers) hear(revocations []Revocation) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	news := slices.DeleteFunc(slices.Clone(revocations), func(r Revocation) bool { return p.revoked.Ends(r.Name, r.Through) })
	if len(news) == 0 {
		return false
	}
	p.revoked, p.heard = p.revoked.With(news...), append(p.heard, news...)
	p.endQuiet()
	p.quiet, p.endQuiet = context.WithCancel(context.Background())
	return true
}

// Revoke closes the connections to and from those certificates, and refuses them from now on.
// A NameNode's server passes the revocations on to all who are connected to it, and their pools call Revoke.
func (c *Credentials) Revoke(revocations []Revocation) {
	if p := c.peers; p.hear(revocations) {
		c.dropRetired()
		p.closeIf(func(peer Holder) bool { return p.revoked.EndsHolder(peer.Identity) })
	}
}

// Nodes returns, by name, the newest certificate of this node and of each that it has a connection with.
func (c *Credentials) Nodes() map[string]Holder {
	own, p := c.Current(), c.peers
	p.mu.Lock()
	defer p.mu.Unlock()
	nodes := map[string]Holder{c.Identity.Name: own}
	for _, peer := range p.open {
		if known, ok := nodes[peer.Name]; peer.Role.IsNode() && (!ok || peer.Serial > known.Serial) {
			nodes[peer.Name] = peer.Holder
		}
	}
	return nodes
}
