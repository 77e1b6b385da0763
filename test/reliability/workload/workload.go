// Package workload drives a cluster with seeded calls, records them, and checks that the cluster kept its
// promises. It injects no faults: its caller does, during Run. It does no I/O except through the clients
// that it is given, so it runs under testing/synctest too. Others must have closed their clients by Check.
package workload

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	root = "/workload"
	// roundsKept are the latest rounds, whose files stay to be checked again. So do the first round's.
	roundsKept = 2
	// watcher is the number of the client that only reads.
	watcher = 0
)

// Guest is the ordinary user as whom the watcher reads.
var Guest = wire.Identity{Name: "guest", Role: wire.RoleUser}

// Config describes a workload. Only Connect and Guest are required.
type Config struct {
	Seed uint64
	// Connect returns the configuration of an administrator's client. Clients are numbered from 0 to
	// Writers: 0 only reads, and makes the checks. It is called often, and concurrently.
	Connect func(number int) client.Config
	// Guest is the credentials of the identity Guest.
	Guest *wire.Credentials
	// Codes, if there are any, are given to the writers' directories and taken away again, and so are Tiers.
	Codes []wire.ErasureCode
	Tiers []wire.Tier
	// Writers is how many clients make changes. The default is 3.
	Writers int
	// Pause is the mean time between a client's steps. The default is 500ms.
	Pause time.Duration
	// LargeEvery makes one write in so many span two blocks. The default is 20.
	LargeEvery int
	// Patience is how long a check waits for the cluster to recover. The default is 10m.
	Patience time.Duration
}

// Totals count what a workload has done.
type Totals struct {
	// Calls were answered, Refused did nothing, and InDoubt may have taken effect.
	Calls, Refused, InDoubt int64
	// Written bytes were acknowledged, and Read bytes compared.
	Written, Read int64
	// Coded blocks were found by the checks.
	Coded int64
	// Paged listings went on to a second page.
	Paged int64
}

// Workload is rounds of Run and Check, and then Finish. Its methods are for one goroutine.
type Workload struct {
	config    Config
	protocols []Protocol
	bytes     pool
	began     time.Time
	// clock orders the starts and ends of calls, which a fake time may not tell apart.
	clock   atomic.Int64
	rounds  []*round // those whose files exist
	started int

	mu     sync.Mutex
	totals Totals
	// unproven are the kinds of call of which none has succeeded.
	unproven []string
}

// New returns a workload. It does no I/O.
func New(config Config) *Workload {
	config.Writers = cmp.Or(config.Writers, 3)
	config.Pause = cmp.Or(config.Pause, 500*time.Millisecond)
	config.LargeEvery = cmp.Or(config.LargeEvery, 20)
	config.Patience = cmp.Or(config.Patience, 10*time.Minute)
	w := &Workload{config: config, bytes: newPool(config.Seed), began: time.Now()}
	for _, v := range verbs {
		w.unproven = append(w.unproven, string(v))
	}
	return w
}

// Use gives protocols a share of the writers' calls, from the next round on.
func (w *Workload) Use(protocols ...Protocol) {
	for _, p := range protocols {
		w.protocols, w.unproven = append(w.protocols, p), append(w.unproven, p.kinds()...)
	}
}

// Run is one round: the clients work for period, finish their steps and close. Whatever the cluster
// answers is left to Check, so an error means a bad configuration.
func (w *Workload) Run(ctx context.Context, period time.Duration) error {
	w.started++
	r := &round{dir: fmt.Sprintf("%s/round%d", root, w.started)}
	w.rounds = append(w.rounds, r)
	var working sync.WaitGroup
	defer working.Wait()
	for number := range w.config.Writers + 1 {
		a, err := w.newActor(number, r)
		if err != nil {
			return err
		}
		working.Go(func() {
			defer a.client.Close()
			for end := time.Now().Add(period); time.Now().Before(end) && ctx.Err() == nil; a.pause(ctx) {
				a.step(ctx)
			}
		})
	}
	return nil
}

// Check is for when faults have stopped and every node runs. It reads all that should exist, checks the
// history of calls, deletes old rounds, and waits for the cluster to be whole and tidy, and to take a write.
func (w *Workload) Check(ctx context.Context) error {
	return w.withChecker(func(c *checker) error {
		if err := c.checkHistory(ctx); err != nil {
			return err
		}
		for len(w.rounds) > 1+roundsKept {
			if err := c.deleteRound(ctx, 1); err != nil {
				return err
			}
		}
		settle := c.awaitHealth
		if len(w.config.Codes) > 0 {
			settle = c.convertUnderReaders
		}
		if err := settle(ctx); err != nil {
			return err
		}
		return c.awaitWrite(ctx)
	})
}

// Finish follows the last Check. It deletes everything, and waits until the DataNodes have let go of it all.
func (w *Workload) Finish(ctx context.Context) error {
	return w.withChecker(func(c *checker) error {
		for len(w.rounds) > 0 {
			if err := c.deleteRound(ctx, 0); err != nil {
				return err
			}
		}
		return c.awaitHealth(ctx)
	})
}

// Totals counts all rounds so far.
func (w *Workload) Totals() Totals {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.totals
}

// Unproven names the kinds of call that have never succeeded. The checks excuse a refusal, so they say nothing of those.
func (w *Workload) Unproven() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.unproven)
}

func (w *Workload) count(c *call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch c.fate() {
	case answered:
		w.totals.Calls++
	case refused:
		w.totals.Refused++
	case inDoubt:
		w.totals.InDoubt++
	}
	if c.err == nil && c.cutShort == nil {
		w.unproven = slices.DeleteFunc(w.unproven, func(kind string) bool { return kind == c.kind() })
	}
	if c.err == nil && (c.verb == put || c.verb == synced) {
		w.totals.Written += int64(c.piece.length)
	}
	w.totals.Read += c.got.length
}

// random returns the source of one client's choices in the current round.
func (w *Workload) random(number int) *rand.Rand {
	return rand.New(rand.NewPCG(w.config.Seed, uint64(w.started)<<16|uint64(number)))
}
