package wire

import (
	"context"
	"slices"
	"sync"
	"time"
)

// peers is the connections that one holder of credentials has open, in either direction, and the
// revocations that it has heard of. A connection lasts only as long as both its certificates do.
type peers struct {
	mu      sync.Mutex
	links   map[*Link]*time.Timer // which closes the link when its peer's certificate expires
	revoked Revocations
	// heard is the revocations in the order of their arrival. quiet ends when it grows.
	heard    []Revocation
	quiet    context.Context
	endQuiet context.CancelFunc
}

func newPeers() *peers {
	p := &peers{links: map[*Link]*time.Timer{}}
	p.quiet, p.endQuiet = context.WithCancel(context.Background())
	return p
}

// admit keeps track of a link until it is closed, unless its peer is revoked.
func (p *peers) admit(link *Link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.revoked.Ends(link.Peer.Name, link.Peer.Serial) {
		return false
	}
	if !link.closed.Load() {
		p.links[link] = time.AfterFunc(time.Until(link.peerExpires), link.Close)
	}
	return true
}

func (p *peers) forget(link *Link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if expiry := p.links[link]; expiry != nil {
		expiry.Stop()
		delete(p.links, link)
	}
}

func (p *peers) find(wanted func(*Link) bool) (found []*Link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for link := range p.links {
		if wanted(link) {
			found = append(found, link)
		}
	}
	return found
}

func (p *peers) closeIf(doomed func(*Link) bool) {
	for _, link := range p.find(doomed) {
		link.Close()
	}
}

// since returns the revocations heard after the first n, and a context that ends when there are more.
func (p *peers) since(n int) ([]Revocation, context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.heard[n:], p.quiet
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
		p.closeIf(func(link *Link) bool { return p.revoked.Ends(link.Peer.Name, link.Peer.Serial) })
	}
}

// Nodes returns, by name, the newest certificate of this node and of each that it has a connection with.
func (c *Credentials) Nodes() map[string]Holder {
	nodes := map[string]Holder{c.Identity.Name: c.Current()}
	for _, link := range c.peers.find(func(link *Link) bool { return link.Peer.Role.IsNode() }) {
		if known, ok := nodes[link.Peer.Name]; !ok || link.Peer.Serial > known.Serial {
			nodes[link.Peer.Name] = Holder{link.Peer, link.peerExpires}
		}
	}
	return nodes
}

// noticeID marks a reply that answers no call, and whose body is a notice.
const noticeID = 0

// notice is what a NameNode tells its callers unasked.
type notice struct {
	Revoked []Revocation `msgpack:"revoked"`
}
