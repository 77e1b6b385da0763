package gateway

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// recheckInterval is how soon a revocation cuts a transfer. A new call is refused at once, by the NameNode.
const recheckInterval = time.Second

var errStopping = wire.Unavailable.Errorf("the gateway is stopping")

// actor is the client through which the gateway acts on one proof.
type actor struct {
	*client.Client
	wire.IdentifyReply
	proof wire.Proof
	// ctx ends, with the reason, when the proof no longer holds or the actor is dismissed.
	ctx context.Context
	end context.CancelCauseFunc

	// These are guarded by the lock of actors.
	requests int
	lastUsed time.Time
}

// proofKey tells a secret from a certificate with the same bytes.
type proofKey struct{ secret, certificate [sha256.Size]byte }

func keyOf(proof wire.Proof) proofKey {
	return proofKey{sha256.Sum256(proof.Secret), sha256.Sum256(proof.Certificate)}
}

// actors keeps one for each proof that is in use, or was lately.
type actors struct {
	config client.Config
	// own calls as the gateway itself.
	own      *client.Client
	watchers sync.WaitGroup

	mu      sync.Mutex
	byProof map[proofKey]*actor // nil once closed
}

func newActors(config client.Config) (*actors, error) {
	own, err := client.New(config)
	return &actors{config: config, own: own, byProof: map[proofKey]*actor{}}, err
}

// acquire returns the actor for a proof, which the caller must release.
func (all *actors) acquire(ctx context.Context, proof wire.Proof) (*actor, error) {
	if a, err := all.hold(proof, nil); a != nil || err != nil {
		return a, err
	}
	// A stranger's guess costs one call, and no connection or session.
	who, err := client.Query(ctx, all.own, wire.Identify, &proof)
	if err != nil {
		return nil, err
	}
	return all.hold(proof, &who)
}

// hold finds the actor for a proof. If there is none, it makes one for who, or returns nil without that.
func (all *actors) hold(proof wire.Proof, who *wire.IdentifyReply) (a *actor, err error) {
	key := keyOf(proof)
	all.mu.Lock()
	defer all.mu.Unlock()
	if a = all.byProof[key]; a == nil {
		if who == nil {
			return nil, nil
		}
		if a, err = all.hire(proof, *who); err != nil {
			return nil, err
		}
	}
	a.requests++
	return a, nil
}

func (all *actors) release(a *actor) {
	all.mu.Lock()
	defer all.mu.Unlock()
	a.requests, a.lastUsed = a.requests-1, time.Now()
}

// hire must run under the lock.
func (all *actors) hire(proof wire.Proof, who wire.IdentifyReply) (*actor, error) {
	if all.byProof == nil {
		return nil, errStopping
	}
	if len(all.byProof) >= maxActors {
		var idlest *actor
		for _, a := range all.byProof {
			if a.requests == 0 && (idlest == nil || a.lastUsed.Before(idlest.lastUsed)) {
				idlest = a
			}
		}
		if idlest == nil {
			return nil, wire.Overloaded.Errorf("the gateway is at work for %d tokens and certificates; try again, or use another", maxActors)
		}
		all.dismiss(idlest, nil)
	}
	config := all.config
	config.For = &proof
	made, err := client.New(config)
	if err != nil {
		return nil, err
	}
	a := &actor{Client: made, IdentifyReply: who, proof: proof}
	a.ctx, a.end = context.WithCancelCause(context.Background())
	all.byProof[keyOf(proof)] = a
	all.watchers.Go(func() { all.watch(a) })
	return a, nil
}

// dismiss must run under the lock.
func (all *actors) dismiss(a *actor, reason error) {
	if a.ctx.Err() == nil {
		delete(all.byProof, keyOf(a.proof))
		a.end(reason)
	}
}

// watch closes the actor's client when it has long been idle, or its proof has ceased to hold.
func (all *actors) watch(a *actor) {
	defer a.Close()
	for {
		select {
		case <-a.ctx.Done():
			return
		case <-time.After(recheckInterval):
		}
		_, err := client.Query(a.ctx, all.own, wire.Identify, &a.proof)
		all.mu.Lock()
		switch {
		case errors.Is(err, wire.Unauthenticated):
			all.dismiss(a, err)
		case err != nil && time.Now().After(a.Expires.Std()):
			all.dismiss(a, wire.Unauthenticated.Errorf("the token or certificate of %s has expired", a.User))
		case a.requests == 0 && time.Since(a.lastUsed) > idleTimeout:
			all.dismiss(a, nil)
		}
		all.mu.Unlock()
	}
}

func (all *actors) close() {
	all.mu.Lock()
	for _, a := range all.byProof {
		all.dismiss(a, errStopping)
	}
	all.byProof = nil
	all.mu.Unlock()
	all.watchers.Wait()
	all.own.Close()
}
