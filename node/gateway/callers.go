package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

// recheckInterval is how soon a revocation cuts a transfer. A new call is refused at once, by the NameNode.
const recheckInterval = time.Second

var errStopping = wire.Unavailable.Errorf("the gateway is stopping")

// Caller is the client through which the gateway acts on one proof.
type Caller struct {
	*client.Client
	wire.IdentifyReply
	Proof wire.Proof
	// ctx ends, with the reason, when the proof no longer holds or the caller is removed.
	ctx context.Context
	end context.CancelCauseFunc

	// These are guarded by the lock of callers.
	requests int
	lastUsed time.Time
}

// Err says why the gateway has stopped acting for the caller, or is nil while it does.
func (c *Caller) Err() error { return context.Cause(c.ctx) }

// Explain returns why the gateway has stopped acting for the caller, if it has, in place of the error that came of that.
// An error that leaves a change in doubt stays.
func (c *Caller) Explain(err error) error {
	if err == nil || wire.KindOf(err) == wire.NoAnswer {
		return err
	}
	return cmp.Or(c.Err(), err)
}

// proofKey is a digest, so that the time of a lookup tells nothing of a secret.
type proofKey [sha256.Size]byte

func keyOf(proof wire.Proof) proofKey { return proofKey(proof.Secret.Digest()) }

// callers keeps one for each proof that is in use, or was lately.
type callers struct {
	config client.Config
	// own calls as the gateway itself.
	own      *client.Client
	watchers sync.WaitGroup
	// most bounds the callers, and mostRequests those under way. No user gets all of either.
	most, mostRequests int

	mu      sync.Mutex
	byProof map[proofKey]*Caller // nil once closed
	byUser  map[string]usage
}

// usage is what one user has under way.
type usage struct{ callers, requests int }

func newCallers(config client.Config, most, mostRequests int) (*callers, error) {
	own, err := client.New(config)
	return &callers{config: config, own: own, most: most, mostRequests: mostRequests, byProof: map[proofKey]*Caller{}, byUser: map[string]usage{}}, err
}

// Acquire returns the caller for a proof, if the NameNode accepts it. Release must follow.
func (all *callers) Acquire(ctx context.Context, proof wire.Proof) (*Caller, error) {
	if c, err := all.hold(proof, nil); c != nil || err != nil {
		return c, err
	}
	// A stranger's guess costs one call, and no connection or session.
	who, err := client.Query(ctx, all.own, wire.Identify, &proof)
	if err != nil {
		return nil, err
	}
	return all.hold(proof, &who)
}

// hold finds the caller for a proof. If there is none, it makes one for who, or returns nil without that.
func (all *callers) hold(proof wire.Proof, who *wire.IdentifyReply) (c *Caller, err error) {
	key := keyOf(proof)
	all.mu.Lock()
	defer all.mu.Unlock()
	if c = all.byProof[key]; c == nil {
		if who == nil {
			return nil, nil
		}
		if c, err = all.add(proof, *who); err != nil {
			return nil, err
		}
	}
	if use := all.byUser[c.User]; use.requests >= userShare(all.mostRequests) || c.requests == 0 && use.callers >= userShare(all.most) {
		return nil, wire.Overloaded.Errorf("the gateway has too many requests of %s under way; make fewer at once, or use another gateway", c.User)
	}
	all.countRequests(c, 1)
	return c, nil
}

// countRequests must run under the lock.
func (all *callers) countRequests(c *Caller, more int) {
	use := all.byUser[c.User]
	if c.requests == 0 || c.requests+more == 0 {
		use.callers += more
	}
	c.requests, c.lastUsed, use.requests = c.requests+more, time.Now(), use.requests+more
	if all.byUser[c.User] = use; use.requests == 0 {
		delete(all.byUser, c.User)
	}
}

// Release ends a use of the caller.
func (all *callers) Release(c *Caller) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.countRequests(c, -1)
}

// add must run under the lock.
func (all *callers) add(proof wire.Proof, who wire.IdentifyReply) (*Caller, error) {
	if all.byProof == nil {
		return nil, errStopping
	}
	if len(all.byProof) >= all.most {
		var idlest *Caller
		for _, c := range all.byProof {
			if c.requests == 0 && (idlest == nil || c.lastUsed.Before(idlest.lastUsed)) {
				idlest = c
			}
		}
		if idlest == nil {
			return nil, wire.Overloaded.Errorf("the gateway is serving %d tokens, which is its limit; try again, or use another gateway", all.most)
		}
		all.remove(idlest, nil)
	}
	config := all.config
	config.For, config.ForUser = &proof, who.User
	made, err := client.New(config)
	if err != nil {
		return nil, err
	}
	c := &Caller{Client: made, IdentifyReply: who, Proof: proof}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	all.byProof[keyOf(proof)] = c
	all.watchers.Go(func() { all.watch(c) })
	return c, nil
}

// remove must run under the lock.
func (all *callers) remove(c *Caller, reason error) {
	if c.ctx.Err() == nil {
		delete(all.byProof, keyOf(c.Proof))
		c.end(reason)
	}
}

// watch closes the caller's client when it has long been idle, or its proof has ceased to hold.
func (all *callers) watch(c *Caller) {
	defer c.Close()
	for wait.Sleep(c.ctx, recheckInterval) {
		_, err := client.Query(c.ctx, all.own, wire.Identify, &c.Proof)
		all.mu.Lock()
		switch {
		case errors.Is(err, wire.Unauthenticated):
			all.remove(c, err)
		case err != nil && time.Now().After(c.Expires.Std()):
			all.remove(c, wire.Unauthenticated.Errorf("the token of %s has expired", c.User))
		case c.requests == 0 && time.Since(c.lastUsed) > idleTimeout:
			all.remove(c, nil)
		}
		all.mu.Unlock()
	}
}

func (all *callers) close() {
	all.mu.Lock()
	for _, c := range all.byProof {
		all.remove(c, errStopping)
	}
	all.byProof = nil
	all.mu.Unlock()
	all.watchers.Wait()
	all.own.Close()
}
